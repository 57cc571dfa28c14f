"""Hear a user who says "don't remember this" or "forget that", and tell what they name."""
