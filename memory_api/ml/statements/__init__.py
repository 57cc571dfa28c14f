"""Pick the user's lasting statements, with patterns and a classifier on sentence vectors."""
