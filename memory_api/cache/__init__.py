"""Cached answers and tool results that quote memories."""
