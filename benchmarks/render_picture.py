"""A picture for the docs: a dataset's images at full size, from twelve classes.

python benchmarks/render_picture.py DIR docs/images/alpha-clevr.jpg
"""

import io
import sys

import numpy as np
from PIL import Image

from dataset_factory import Folder

ROWS, COLUMNS = 2, 6

if __name__ == "__main__":
    source, target = sys.argv[1:]
    tables = (table for _, table in Folder.open(source).batches(columns=["label", "image"]))
    by_class = {row["label"]: row["image"]["bytes"] for t in tables for row in t.to_pylist()}
    labels = np.linspace(0, len(by_class) - 1, ROWS * COLUMNS).astype(int).reshape(ROWS, COLUMNS)
    sheet = np.vstack([np.hstack([Image.open(io.BytesIO(by_class[c])) for c in r]) for r in labels])
    Image.fromarray(sheet).save(target, quality=93, subsampling=0)
