"""Connections, transactions, migrations and the registry of tables."""
