"""Scoring collections of documents, and keeping the best."""
