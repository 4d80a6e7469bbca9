"""ZSLA, and the cell detectors that its baselines share."""
