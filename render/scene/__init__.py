"""Scenes as plain data: recipes, classes, sampling and masks."""
