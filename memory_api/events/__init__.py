"""A feed of erased, expired and corrected memories, for agents that keep copies of their own."""
