"""Hiding and destroying records, with everything made from them."""
