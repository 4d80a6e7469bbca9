"""Feature extraction beside a plain float32 loop, from image bytes to features.

python benchmarks/feature_extraction.py DIR [--backbone NAME]... [--text-model ID]... [--device D]

Both sides get the same images, and the time to load the model is left out. Ours also hashes the
images and writes the cache. The plain loop, of timm or transformers, runs at its better batch size.
The cosine is the mean over 16 images' cells, to those in float32.
"""

import argparse
import io
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import torch
from PIL import Image
from torchvision import transforms

from dataset_factory import Folder
from dataset_factory.annotators.features.backbone import Backbone
from dataset_factory.annotators.features.cache import content_key
from dataset_factory.annotators.features.cells import BACKBONE, SIDE, Descriptor, Extract
from dataset_factory.annotators.features.extraction import Photos
from dataset_factory.annotators.features.text_model import TextModel
from dataset_factory.annotators.registry import DEFAULT_BACKBONE, DEFAULT_TEXT_MODEL
from dataset_factory.folder.features import (
    ImageFile,
    dataset_images,
)


@torch.inference_mode()
def plain(network: Callable, device: str, batch: int, images: list[ImageFile]) -> None:
    prepare = transforms.Compose(
        [transforms.Resize((SIDE, SIDE)), transforms.ToTensor(), transforms.Normalize(0.5, 0.5)]
    )
    for start in range(0, len(images), batch):
        some = (Image.open(io.BytesIO(i.content)) for i in images[start : start + batch])
        found = network(torch.stack([prepare(image.convert("RGB")) for image in some]).to(device))
        getattr(found, "pooler_output", found).cpu()


def ours(extract: Extract, images: list[ImageFile]) -> torch.Tensor:
    with tempfile.TemporaryDirectory() as cache:
        extractors = {BACKBONE: Descriptor("loaded", extract)}
        names, keys = [i.name for i in images], [content_key(i.content) for i in images]
        photos = Photos(names, keys, lambda rows: [images[row] for row in rows], Path(cache))
        return photos.features(extractors).features.backbone.read()


def rate(run: Callable[[list[ImageFile]], object], images: list[ImageFile]) -> float:
    run(images[: len(images) // 16])
    began = time.perf_counter()
    run(images)
    return len(images) / (time.perf_counter() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", metavar="DIR")
    parser.add_argument("--backbone", action="append", default=[])
    parser.add_argument("--text-model", action="append", default=[])
    parser.add_argument("--images", type=int, default=64)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    device = options.device
    images = list(islice(dataset_images(Folder.open(options.path)), options.images))
    models = [*map(Backbone.find, options.backbone), *map(TextModel.find, options.text_model)]
    print("| Model | Plain, images/s | Ours |\n|---|---|---|")
    for model in models or [Backbone(DEFAULT_BACKBONE), TextModel(DEFAULT_TEXT_MODEL)]:
        whole = model.create().to(device)
        network = whole.forward_features if isinstance(model, Backbone) else whole.vision_model
        batches = (4, 16) if device == "cpu" else (16, 64)
        best = max(rate(partial(plain, network, device, batch), images) for batch in batches)
        cells, exact = [], None
        for precision in dict.fromkeys(["float32", replace(model, device=device).dtype]):
            extract = replace(model, device=device, precision=precision).load()
            found = rate(partial(ours, extract), images)
            cells.append(f"{found:.1f} ({found / best:.1f}×) in {precision}")
            if exact is None:
                exact = ours(extract, images[:16])
            else:
                cosine = torch.cosine_similarity(ours(extract, images[:16]), exact, -1).mean()
                cells.append(f"cosine {cosine:.4f}")
        print(f"| {model.name} | {best:.1f} | {', '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
