"""Rendered scenes as rows."""
