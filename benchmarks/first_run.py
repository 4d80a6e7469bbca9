"""A first `annotate`, whole, beside a plain float32 loop of its two models.

    python benchmarks/first_run.py DIR... [--photos 100] [--beside PROGRAM]

It first deletes each dataset's cached features. The models must have been downloaded. The plain
loop is timed on some of the same photos, without loading, fitting or storing anything. With
`--photos` it runs on a copy of so many photos, beside another release's `dataset-factory`.
"""

import argparse
import shutil
import subprocess
import tempfile
import time
from functools import partial
from itertools import islice
from pathlib import Path

from feature_extraction import plain, rate
from measuring import COMMAND

import dataset_factory as df
from dataset_factory.annotators.features.backbone import Backbone
from dataset_factory.annotators.features.text_model import TextModel
from dataset_factory.annotators.registry import DEFAULT_BACKBONE, DEFAULT_TEXT_MODEL
from dataset_factory.folder.features import dataset_images


def seconds(*command: object) -> float:
    began = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return time.perf_counter() - began


def plain_seconds(folder: df.Folder) -> float:
    """For one photo, with each model at the better of two batch sizes."""
    images = list(islice(dataset_images(folder), 16))
    backbone, text = Backbone(DEFAULT_BACKBONE).create(), TextModel(DEFAULT_TEXT_MODEL).create()
    return sum(
        1 / max(rate(partial(plain, network, "cpu", batch), images) for batch in (4, 16))
        for network in (backbone.forward_features, text.vision_model)
    )


def whole(folder: df.Folder) -> None:
    count, slow = len(folder.labels()), plain_seconds(folder)
    shutil.rmtree(folder.cache / "features", ignore_errors=True)
    first, again = (seconds(*COMMAND, "annotate", folder.root) for _ in range(2))
    print(
        f"{folder.root.name}: {count:,} photos in {first:.1f} s, and {again:.1f} s with cached "
        f"features. The plain loop takes {1000 * slow:.0f} ms a photo: {count * slow / first:.1f}×",
        flush=True,
    )


def few(folder: df.Folder, count: int, programs: list[list[str]]) -> None:
    table = folder.to_pandas()[[q.name for q in folder.manifest.vocabulary.questions]][:count]
    with tempfile.TemporaryDirectory() as temporary:
        (photos := Path(temporary, "photos")).mkdir()
        for number, image in enumerate(islice(dataset_images(folder), count)):
            (photos / f"{number}.jpg").write_bytes(image.content)
        table.index = [f"{number}.jpg" for number in range(count)]
        table.to_csv(labels := Path(temporary, "labels.csv"), index_label="image")
        for number, program in enumerate(programs):
            path = Path(temporary, str(number))
            seconds(*program, "import", "folder", photos, path, "--labels", labels)
            first, again = (seconds(*program, "annotate", path) for _ in range(2))
            print(f"{program[-1]}: {first:.1f} s, and {again:.1f} s with cached features")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=df.Folder.open, nargs="+", metavar="DIR")
    parser.add_argument("--photos", type=int)
    parser.add_argument("--beside", action="append", default=[], metavar="PROGRAM")
    given = parser.parse_args()
    for folder in given.folders:
        if given.photos:
            few(folder, given.photos, [COMMAND, *([program] for program in given.beside)])
        else:
            whole(folder)
