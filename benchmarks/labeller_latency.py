"""How long a loaded `Labeller` takes for one photo, beside its networks' forward passes.

    python benchmarks/labeller_latency.py DIR

DIR is a dataset that `annotate` has labelled. Each photo is given as a file's bytes, so the
labeller's time includes decoding. The forward passes get pixels that are ready. They are timed
as the labeller runs them, and as plain float32 PyTorch does.
"""

import argparse
import time
from collections.abc import Callable
from itertools import islice

import numpy as np
import torch

from dataset_factory import Folder, Labeller
from dataset_factory.annotators.features.backbone import Backbone
from dataset_factory.annotators.features.cells import SIDE
from dataset_factory.annotators.features.extraction import pixels_of
from dataset_factory.annotators.features.pretrained import Pretrained
from dataset_factory.folder.features import dataset_images
from dataset_factory.labelling.saved_models import saved_extractors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", metavar="DIR")
    parser.add_argument("--config", default="factored")
    parser.add_argument("--photos", type=int, default=40)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter
    folder = Folder.open(options.path)
    labeller = Labeller.load(folder, options.config, device="cpu")
    extractors = saved_extractors(labeller.fitted, None, None, "cpu").values()
    models = [model for model in extractors if isinstance(model, Pretrained)]
    loaded, plain = [model.load() for model in models], list(map(plain_network, models))
    photos = list(islice(dataset_images(folder), options.photos))
    seconds, scores = [], []
    for photo in photos:
        pixels = pixels_of([photo], [SIDE])[SIDE]
        marks = [clock()]
        for networks in (plain, loaded):
            for network in networks:
                network(pixels)
            marks.append(clock())
        labeller.predict(photo.content)
        seconds.append(np.diff([*marks, clock()]))
        scores.append(labeller.predict_proba(photo.content).to_numpy()[0])
    float32, forward, whole = 1000 * np.median(seconds, axis=0)
    stored = folder.labels(options.config).align(photo.name for photo in photos).scores
    print("| Plain forward passes | Ours | `predict` | Ratio to ours | Largest gap to `annotate` |")
    print("|---|---|---|---|---|")
    print(
        f"| {float32:.0f} ms | {forward:.0f} ms | {whole:.0f} ms | {whole / forward:.2f} "
        f"| {np.abs(stored - scores).max():.4f} |"
    )


def plain_network(model: Pretrained) -> Callable[[np.ndarray], object]:
    whole = model.create()
    network = whole.forward_features if isinstance(model, Backbone) else whole.vision_model
    return torch.inference_mode()(lambda p: network(torch.from_numpy(p).permute(0, 3, 1, 2) / 255))


if __name__ == "__main__":
    main()
