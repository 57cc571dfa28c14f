"""Import memories: `formats` reads files, `stores` reads databases, and `service` writes."""
