"""Feature extraction beside a plain float32 timm loop, from image bytes to cell features.

    python benchmarks/feature_extraction.py DIR [--backbone NAME]... [--images 256]

Both sides get the same images, and the time to load the model is left out. Ours also hashes the
images and writes the cache. The plain loop runs at its best of three batch sizes.
"""

import argparse
import io
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torchvision import transforms

from dataset_factory import Folder
from dataset_factory.annotators.features.backbone import Backbone
from dataset_factory.annotators.features.cells import BACKBONE, SIDE, Descriptor, Extract
from dataset_factory.operations.annotation.extraction import (
    ImageFile,
    cached_features,
    dataset_images,
)


@torch.inference_mode()
def plain(model: Any, batch: int, images: list[ImageFile]) -> None:
    normalise = transforms.Normalize(model.pretrained_cfg["mean"], model.pretrained_cfg["std"])
    prepare = transforms.Compose(
        [transforms.Resize((SIDE, SIDE)), transforms.ToTensor(), normalise]
    )
    for start in range(0, len(images), batch):
        some = (Image.open(io.BytesIO(i.content)) for i in images[start : start + batch])
        model.forward_features(torch.stack([prepare(image.convert("RGB")) for image in some]))


def ours(extract: Extract, images: list[ImageFile]) -> None:
    with tempfile.TemporaryDirectory() as cache:
        cached_features(lambda: images, {BACKBONE: Descriptor("loaded", extract)}, Path(cache))


def rate(run: Callable[[list[ImageFile]], None], images: list[ImageFile]) -> float:
    run(images[:8])
    began = time.perf_counter()
    run(images)
    return len(images) / (time.perf_counter() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", metavar="DIR")
    parser.add_argument("--backbone", action="append")
    parser.add_argument("--images", type=int, default=256)
    options = parser.parse_args()
    images = list(islice(dataset_images(Folder.open(options.path)), options.images))
    print("| Backbone | Plain, images/s | Ours | Ours in float32 |\n|---|---|---|---|")
    for name in options.backbone or ["resnet50.tv_in1k"]:
        model = Backbone(name).create()
        best = max(rate(partial(plain, model, batch), images) for batch in (4, 16, 64))
        loaded = (Backbone(name, device="cpu", precision=p).load() for p in ("auto", "float32"))
        rates = (rate(partial(ours, extract), images) for extract in loaded)
        cells = " | ".join(f"{r:.1f} ({r / best:.1f}×)" for r in rates)
        print(f"| {name} | {best:.1f} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
