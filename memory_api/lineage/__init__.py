"""Edges from a source to what was made from it."""
