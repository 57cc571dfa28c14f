"""Memories and their revisions: writing, reading, correcting and review."""
