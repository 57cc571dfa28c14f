"""Search memories: filter, rank and unseal them."""
