"""Neural models that an administrator adds by name."""
