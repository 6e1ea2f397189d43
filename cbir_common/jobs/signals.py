from django.dispatch import Signal

queued = Signal()
"""Sent with `jobs` once their rows can be seen. Commands do not listen: they run their jobs themselves."""
