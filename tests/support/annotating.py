"""What the annotators' tests share."""

import numpy as np
import pyarrow.compute as pc

from dataset_factory import Folder

BACKBONE = "resnet18.a1_in1k"
#: Options with which `zsla` is quick. It then runs through, and doesn't learn much.
BRIEFLY = {"backbone": BACKBONE, "epochs": 16, "steps": 3}


def write_vectors(path, words, width=16):
    """A GloVe file of random vectors."""
    rng = np.random.default_rng(0)
    lines = (" ".join([word, *map(str, rng.normal(size=width).round(4))]) for word in words)
    path.write_text("\n".join(lines))
    return path


def image_files(root):
    """The bytes of a dataset's images, by id."""
    return {
        key: content
        for _, table in Folder.open(root).batches(columns=["id", "image"])
        for key, content in zip(
            table["id"].to_pylist(),
            pc.struct_field(table["image"], "bytes").to_pylist(),
            strict=True,
        )
    }
