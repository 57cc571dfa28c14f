"""Read another store's records: `service` names the stores, and each has a reader."""
