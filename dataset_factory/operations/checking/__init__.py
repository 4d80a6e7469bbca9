"""Checking a model's answers on a random sample: what `accuracy`, `fill` and `suggest` share."""
