"""Model files: our own format and ARPA."""
