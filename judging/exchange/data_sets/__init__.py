"""A study as one archive, to publish and to import elsewhere. docs/data-sets.md has the format."""
