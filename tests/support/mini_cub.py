"""A made-up dataset in CUB's layout, with CUB's quirks."""

import numpy as np
from PIL import Image

from dataset_factory.sources.cub.vocabulary import COLOURS, PARTS

NAMES = ["has_bill_shape::dagger", "has_size::small_(5_-_9_in)"] + [
    f"has_{part}_color::{colour}"
    for part in reversed(PARTS)
    for colour in COLOURS
    if (part, colour) != ("eye", "iridescent")
]
CLASSES = {n: f"{n:03}.Made_up_Bird_{n}" for n in range(1, 7)}
#: Ids have gaps, and class 2 has no images.
IMAGES = {10 * c + i: c for c in (1, 3, 4, 5, 6) for i in range(5)}


def make_cub(parent):
    """Write `parent`/CUB_200_2011. Returns the labels by image id."""
    rng, root = np.random.default_rng(0), parent / "CUB_200_2011"
    labels = {i: (rng.random(len(NAMES)) < 0.1).astype(int).tolist() for i in IMAGES}
    files = {
        "../attributes.txt": [f"{n} {name}" for n, name in enumerate(NAMES, 1)],
        "classes.txt": [f"{n} {name}" for n, name in CLASSES.items()],
        "images.txt": [f"{i} {CLASSES[c]}/{i}.jpg" for i, c in IMAGES.items()],
        "image_class_labels.txt": [f"{i} {c}" for i, c in IMAGES.items()],
        "bounding_boxes.txt": [f"{i} 10.0 5.0 500.0 20.0" for i in IMAGES],
        "parts/part_locs.txt": [
            f"{i} {k} {4 * k}.0 30.0 1" if k != 9 else f"{i} {k} 0.0 0.0 0"
            for i in IMAGES
            for k in range(1, 16)
        ],
        "attributes/image_attribute_labels.txt": [
            f"{i} {n} {value} {1 + n % 4} {'0  ' * (i == 30)}1.5"
            for i in IMAGES
            for n, value in enumerate(labels[i], 1)
        ],
        "attributes/class_attribute_labels_continuous.txt": [
            " ".join([f"{10 * n}.0"] * len(NAMES)) for n in CLASSES
        ],
    }
    for i, c in IMAGES.items():
        (root / "images" / CLASSES[c]).mkdir(parents=True, exist_ok=True)
        photo = Image.fromarray(rng.integers(0, 255, (40, 80, 3), np.uint8))
        photo.convert("L" if i == 11 else "RGB").save(root / "images" / CLASSES[c] / f"{i}.jpg")
    (root / "images" / CLASSES[1] / "unlisted.jpg").write_text("not a photo")
    for name, lines in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text("\n".join(lines) + "\n")
    return labels
