"""Relevue from Python. Importing it loads no Django."""
