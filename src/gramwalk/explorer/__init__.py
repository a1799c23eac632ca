"""The explorer's server. The page, whose source is in web/, draws what it sends and computes no probability.

The server keeps texts and models, but nothing about a tab: each request carries its settings and its walk's cursor.
"""
