"""What may come in and who may see it. No database, HTTP or clock."""
