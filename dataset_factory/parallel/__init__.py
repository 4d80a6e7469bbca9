"""Spreading work over threads, processes and clusters, and showing its progress."""
