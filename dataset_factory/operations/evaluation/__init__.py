"""Configs from imported scores or labels."""
