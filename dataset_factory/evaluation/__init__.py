"""Metrics and zero-shot evaluators, as functions of arrays."""
