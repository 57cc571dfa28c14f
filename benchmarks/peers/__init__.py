"""Other memory stores, each run in an environment and a process of its own."""
