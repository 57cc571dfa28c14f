"""The memsteward service: one folder a feature."""
