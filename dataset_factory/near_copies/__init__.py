"""Finding photos that are resized, recompressed or lightly cropped copies of each other."""
