"""Signed statements that an erasure is complete, which anyone can check offline."""
