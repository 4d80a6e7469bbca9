"""Labelling attributes: the contract, the methods, their features, and wrong labels."""
