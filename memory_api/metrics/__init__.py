"""Figures for Prometheus. None carries content, or the name of an owner or a tenant."""
