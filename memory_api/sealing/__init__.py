"""Keys, and the sealing of everything that can hold a person's words."""
