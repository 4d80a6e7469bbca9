"""A small dataset of objects: coloured squares and discs on noisy photos."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from dataset_factory.schemas.manifest import Provenance, Source
from dataset_factory.schemas.objects import Object, Objects, Photo
from dataset_factory.sources.labels.reading import read_answers
from dataset_factory.sources.new_objects import write_objects

COLOURS = {"red": (220, 30, 30), "blue": (30, 30, 220), "green": (30, 200, 30)}
SIZE = (96, 64)


def draw_objects(home: Path, count: int = 12) -> tuple[Objects, pd.DataFrame]:
    """`count` photos with three objects each, one photo without, and the objects' answers."""
    home.mkdir(parents=True)
    rng, photos, objects, answers = np.random.default_rng(0), [], [], []
    for number in range(count + 1):
        photo = Photo(f"{number}.png", SIZE, fields={"licence": number})
        image = Image.fromarray(rng.integers(100, 140, (*SIZE[::-1], 3), np.uint8))
        for place in range(3 if number < count else 0):
            colour, shape = rng.choice(list(COLOURS)), rng.choice(["disc", "square"])
            x, y, side = 4 + 30 * place, int(rng.integers(2, 36)), int(rng.integers(16, 26))
            draw = getattr(ImageDraw.Draw(image), "ellipse" if shape == "disc" else "rectangle")
            draw((x, y, x + side - 1, y + side - 1), COLOURS[colour])
            box, fields = (x, y, side, side), {"score": 0.1 * place}
            objects.append(Object(f"{number}-{place}", photo.name, box, fields=fields))
            answers.append({"colour": colour, "shape": shape})
        image.save(home / photo.name)
        photos.append(photo)
    return Objects(photos, objects, {"info": "shapes"}), pd.DataFrame(answers)


def write(root: Path, found: Objects, home: Path, answers: pd.DataFrame, **options):
    source = Source(kind="objects", title="Shapes")
    provenance = Provenance(kind="source", description="Drawn.")
    return write_objects(root, found, home, read_answers(answers), source, provenance, **options)
