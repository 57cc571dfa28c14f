"""Legal holds, which defer all destruction of an owner's data."""
