"""Refining a search with marks or a radius, and learning a profile from examples."""
