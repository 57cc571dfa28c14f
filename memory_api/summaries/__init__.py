"""Summaries of memories."""
