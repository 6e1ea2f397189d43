"""Refining a search with marks, and learning a profile from examples."""
