"""Recorded turns on disk: their format, what is kept out of them, and how they are written and read."""
