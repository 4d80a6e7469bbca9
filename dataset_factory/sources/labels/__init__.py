"""A user's label and vocabulary files."""
