"""What the annotators' tests share."""

import numpy as np

BACKBONE = "resnet18.a1_in1k"


def write_vectors(path, words, width=16):
    """A GloVe file of random vectors."""
    rng = np.random.default_rng(0)
    lines = (" ".join([word, *map(str, rng.normal(size=width).round(4))]) for word in words)
    path.write_text("\n".join(lines))
    return path
