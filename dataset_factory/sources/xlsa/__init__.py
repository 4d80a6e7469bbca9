"""The feature and split files of the xlsa17 benchmark."""
