"""`factored`, the default method."""
