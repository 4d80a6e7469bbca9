"""A user's photos."""
