"""A small dataset of flat coloured shapes, drawn without Blender."""

import io
from itertools import combinations

import numpy as np
import pyarrow as pa
from PIL import Image, ImageDraw

from dataset_factory.editing import create
from dataset_factory.schemas.columns import arrow_schema
from dataset_factory.schemas.manifest import ClassRecord, Manifest, Provenance, Source
from dataset_factory.schemas.vocabulary import Attribute, Vocabulary

COLOURS = {"red": (200, 30, 30), "green": (30, 160, 40), "blue": (40, 70, 220)}
SHAPES = ("square", "disc", "triangle")
SIZE = 96
PLACES = [(24, 24), (72, 24), (24, 72), (72, 72)]

VOCABULARY = Vocabulary(
    attributes=[
        Attribute(name=f"{c} {s}", adjective=c, part=s, group=1 + (j - i) % 3)
        for i, c in enumerate(COLOURS)
        for j, s in enumerate(SHAPES)
    ]
).with_seen_groups([1, 2])


def toy_classes(names=()):
    """18 classes of two shapes: 12 seen and 3 unseen of seen attributes, 1 + 2 of novel ones."""
    seen = [i for i, a in enumerate(VOCABULARY.attributes) if a.seen]
    novel = [i for i in range(9) if i not in seen]
    pairs = [*combinations(seen, 2), *combinations(novel, 2)]
    unseen, validation = {1, 7, 13, 16, 17}, {2, 8, 11}
    return [
        ClassRecord(
            name=names[i] if i < len(names) else f"class-{i}",
            seen=i not in unseen,
            detector="none"
            if i in unseen or i >= 15
            else "validation"
            if i in validation
            else "train",
            attributes=pair,
        )
        for i, pair in enumerate(pairs)
    ]


def make_toy(root, per_class=8, seed=0, class_names=(), shareable=True):
    """Write the dataset. Seen classes have two `test_seen` images each."""
    rng = np.random.default_rng(seed)
    classes = toy_classes(class_names)
    rows = {"train": [], "test_seen": [], "test_unseen": []}
    for label, record in enumerate(classes):
        for index in range(per_class):
            split = "test_unseen" if not record.seen else "test_seen" if index < 2 else "train"
            rows[split].append({"id": f"{label}-{index}", "label": label, **_draw(record, rng)})
    kind = "alpha-clevr" if shareable else "toy"  # as rendered images, they need no text model
    source = Source(kind=kind, title="Toy shapes", shareable_images=shareable)
    manifest = Manifest(source=source, vocabulary=VOCABULARY, classes=classes)
    schema = arrow_schema(rows["train"][0])
    with create(root, manifest) as editor:
        editor.add_config(
            "default",
            ((split, pa.Table.from_pylist(found, schema)) for split, found in rows.items()),
            Provenance(kind="source", description="Drawn by a program.", command=()),
        )
    return root


def _draw(record, rng):
    image = Image.new("RGB", (SIZE, SIZE), (int(rng.integers(170, 200)),) * 3)
    pen, locations = ImageDraw.Draw(image), []
    for attribute, place in zip(record.attributes, rng.permutation(4), strict=False):
        x, y = (PLACES[place] + rng.integers(-5, 6, 2)).tolist()
        r, kind = int(rng.integers(13, 18)), VOCABULARY.attributes[attribute]
        box, fill = (x - r, y - r, x + r, y + r), COLOURS[kind.adjective]
        if kind.part == "triangle":
            pen.polygon([(x, y - r), (x + r, y + r), (x - r, y + r)], fill)
        else:
            (pen.ellipse if kind.part == "disc" else pen.rectangle)(box, fill)
        locations.append({"attribute": attribute, "x": x / SIZE, "y": y / SIZE})
    png = io.BytesIO()
    image.save(png, "PNG")
    return {
        "image": {"bytes": png.getvalue()},
        "attributes": [int(i in record.attributes) for i in range(9)],
        "locations": locations,
    }
