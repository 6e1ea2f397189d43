"""Boxes and masks: their overlap, their scores and their files. Arrays in, arrays out."""
