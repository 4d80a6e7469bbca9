"""From a dataset folder to a fitted annotator, and from its labels to a config."""
