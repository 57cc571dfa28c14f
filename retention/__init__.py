"""What must go and when. No database, HTTP or clock."""
