"""Rules for making class signatures from an annotator's output, compared on `train` alone.

    python benchmarks/signature_rules.py DIR [--config factored] [--draws 5] [--method eszsl]...

Each draw makes a quarter of the training classes unseen, and splits the rest into train and test
images. The strict protocol then runs within those rows, so no test image has a say in the rule.
"""

import argparse

import numpy as np
from scipy.special import logit

from dataset_factory import Folder
from dataset_factory.annotators.validation_rows import share_of_each
from dataset_factory.evaluation.gzsl import score_gzsl
from dataset_factory.evaluation.gzsl.task import HELD_OUT_CLASSES, HELD_OUT_IMAGES
from dataset_factory.evaluation.signatures import MARGIN, protocol_rows, score_signatures
from dataset_factory.measuring.gzsl_inputs import image_features

FIGURES = ("zsl", "harmonic", "calibrated_harmonic")


def main(path: str, config: str, draws: int, methods: list[str] | None) -> None:
    folder, methods = Folder.open(path), methods or ["eszsl", "ale"]
    rows = folder.labels(config)
    rows = rows.take(rows.split == "train")
    features = image_features(folder, rows.ids).matrix
    classes, label = np.unique(rows.label, return_inverse=True)
    values = {
        "labels": rows.attributes == 1,
        "probabilities": rows.scores,
        "logits": logit(np.clip(rows.scores, MARGIN, 1 - MARGIN)),
    }
    found: dict[str, list[list[float]]] = {}
    for draw in range(draws):
        rng = np.random.default_rng(draw)
        seen = rng.permutation(len(classes)) >= HELD_OUT_CLASSES * len(classes)
        split = np.where(share_of_each(label, HELD_OUT_IMAGES, rng), "test_seen", "train")
        split = np.where(seen[label], split, "test_unseen")
        describing, tested = protocol_rows(rows.ids, label, split)
        used = tested | (split == "train")
        rules = {}
        for name, value in values.items():
            mean = np.array([value[describing & (label == c)].mean(0) for c in range(len(seen))])
            deviation = mean[seen].std(axis=0)
            scaled = (mean - mean[seen].mean(axis=0)) / np.where(
                deviation > 1e-6, deviation, np.inf
            )
            rules |= {name: mean, f"{name}, standardised": scaled}
        rules["logits, standardised, with related pairs"] = score_signatures(
            rows.scores[describing], label[describing], seen, folder.manifest.vocabulary_of(config)
        )
        for rule, matrix in rules.items():
            task = features[used], label[used], split[used], matrix
            for scores in score_gzsl(*task, methods=methods, seeds=1, seed=draw).values():
                found.setdefault(rule, []).append([getattr(scores, key) for key in FIGURES])
    print("| Class mean of | ZSL | H | Calibrated H |\n|---|---|---|---|")
    for rule, runs in found.items():
        print(f"| {rule} |", *(f"{mean:.1f} |" for mean in np.mean(runs, axis=0)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("path", metavar="DIR")
    parser.add_argument("--config", default="factored")
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--method", action="append", dest="methods")
    main(**vars(parser.parse_args()))
