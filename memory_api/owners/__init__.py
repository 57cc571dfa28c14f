"""Spaces: one owner in one tenant, the unit of permission, locking and sharding."""
