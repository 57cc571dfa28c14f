"""The erasure ledger: a list, outside the database, of what a restore must not undo."""
