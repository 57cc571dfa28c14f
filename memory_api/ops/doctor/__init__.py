"""Check all that a deployment stands on, change none of it, and name the mend for each fault."""
