"""A candidate run against a baseline, and whether unjudged results could change the verdict."""
