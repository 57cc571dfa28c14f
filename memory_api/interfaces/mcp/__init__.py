"""The Model Context Protocol interface: tools on the same use cases as REST."""
