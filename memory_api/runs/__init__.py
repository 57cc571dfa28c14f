"""The durable state of one run of an agent: a sealed log of steps."""
