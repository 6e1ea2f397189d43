"""Measures, significance, pooling, region scoring and file formats, free of Django."""
