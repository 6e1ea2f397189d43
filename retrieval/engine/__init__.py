"""Decoding, descriptors, vector search and feedback, free of Django."""
