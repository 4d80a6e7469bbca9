from itertools import count

import pytest
from PIL import Image

import dataset_factory as df
from dataset_factory.sources.images.index import ImageIndex
from dataset_factory.sources.labels.options import LabelOptions
from dataset_factory.sources.labels.reading import read_labels
from dataset_factory.sources.vocabulary.reading import read_vocabulary

PHOTOS = ["a/1.png", "a/2.png", "b/3.png", "b/4.png"]


@pytest.fixture
def photos(tmp_path):
    """Four photos of 40 × 20."""
    for number, name in enumerate(PHOTOS):
        (tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (40, 20), (number, 0, 0)).save(tmp_path / "photos" / name)
    return tmp_path / "photos"


@pytest.fixture
def write(tmp_path):
    """Write a file's text or bytes, or a dict of them by name. Gives the paths."""

    def write(content, name="labels.csv"):
        paths = []
        for key, text in (content if isinstance(content, dict) else {name: content}).items():
            paths.append(tmp_path / key)
            paths[-1].parent.mkdir(parents=True, exist_ok=True)
            paths[-1].write_bytes(text if isinstance(text, bytes) else text.encode())
        return paths

    return write


@pytest.fixture
def read(photos, write):
    """Read labels about the four photos."""

    def read(labels, vocabulary=None, locations=None, new_dataset=True, **options):
        return read_labels(
            write(labels),
            ImageIndex.of_folder(photos),
            LabelOptions(**options),
            vocabulary and read_vocabulary(*write(vocabulary, "vocabulary.yaml")),
            locations=locations and write(locations, "points.csv"),
            new_dataset=new_dataset,
        )

    return read


@pytest.fixture
def run(photos, write, tmp_path):
    """Import the photos with these labels and further files."""
    outputs = (tmp_path / f"out-{n}" for n in count())

    def run(labels=None, files=(), **options):
        for key, text in dict(files).items():
            (options[key],) = write(text, f"{key}.txt")
        df.import_folder(photos, out := next(outputs), labels=labels and write(labels), **options)
        return df.Folder.open(out)

    return run
