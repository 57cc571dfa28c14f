"""The figures that tell an admin how a tenant is doing, and what waits for them."""
