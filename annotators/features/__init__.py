"""From pixels to cached cell features."""
