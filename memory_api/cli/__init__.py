"""The memsteward command."""
