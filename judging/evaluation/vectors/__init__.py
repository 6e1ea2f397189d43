"""Ranking a gallery of vectors by cosine, and scoring it against complete ground truth."""
