"""Replays of a POST that carries an Idempotency-Key."""
