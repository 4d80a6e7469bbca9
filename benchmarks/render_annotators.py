"""Every annotator on rendered datasets, with one backbone, so that features are extracted once.

python benchmarks/render_annotators.py DIR... [--text-model auto] [--vectors FILE]

It adds a config for each method to each DIR, and prints the figures of the novel attributes.
"""

import argparse
import time
from pathlib import Path

import dataset_factory
from dataset_factory.annotators.registry import DEFAULT_BACKBONE, METHODS, method_class

#: The first two label only seen attributes, and the last simulates scores from all true labels.
LEFT_OUT = ("linear", "probe", "score-noise")


def main(
    folders: list[Path], methods: list[str], backbone: str, text_model: str, vectors: Path | None
) -> None:
    print("dataset      method      mAUROC    mAP     F1  seconds")
    for folder in folders:
        for method in methods:
            began = time.process_time()
            # `zero-shot` has only the text model, so it gets the default one.
            own, text = (None, "auto") if method == "zero-shot" else (backbone, text_model)
            words = vectors if getattr(method_class(method), "needs_vectors", False) else None
            try:
                made = dataset_factory.annotate(
                    folder, method, backbone=own, text_model=text, vectors=words
                )
            except dataset_factory.DatasetFactoryError as error:
                print(f"{folder.name:12.12} {method:10} {error}", flush=True)
                continue
            novel = dataset_factory.evaluate_attributes(folder, made.config).novel
            print(
                f"{folder.name:12.12} {method:10} {novel.mauroc:7.3f} {novel.map:6.3f} "
                f"{novel.f1:6.3f} {time.process_time() - began:8.0f}",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--methods", nargs="+", default=[m for m in METHODS if m not in LEFT_OUT])
    parser.add_argument("--backbone", default=DEFAULT_BACKBONE)
    parser.add_argument("--text-model", default="none")
    parser.add_argument("--vectors", type=Path, help="for le-plus and cge")
    main(**vars(parser.parse_args()))
