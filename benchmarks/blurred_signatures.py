"""Why wrong labels can give a higher GZSL H than right ones.

    python benchmarks/blurred_signatures.py DIR [--confused zsla] [--seeds 3]

A confused annotator also fires for attributes that share an adjective or a part with a true one.
This measures by how much, on the seen classes, and blurs the true class matrix in the same way.
"""

import argparse

import numpy as np

from dataset_factory import Folder
from dataset_factory.annotators.bases import Bases
from dataset_factory.evaluation.gzsl import METHODS, score_gzsl
from dataset_factory.measuring.class_signatures import attribute_signatures
from dataset_factory.measuring.gzsl_inputs import image_features


def neighbours(matrix: np.ndarray, bases: Bases) -> np.ndarray:
    """(classes, A, 3): an entry, and the sums of the others with its adjective and its part."""
    sums = (matrix @ (base[:, None] == base) - matrix for base in bases.pairs.T)
    return np.stack([matrix, *sums], axis=2)


def main(path: str, confused: str, seeds: int, backbone: str | None) -> None:
    folder = Folder.open(path)
    labels, vocabulary = folder.labels(), folder.manifest.vocabulary_of(confused)
    bases, seen = Bases.of(vocabulary), np.unique(labels.label[labels.split == "train"])
    true, wrong = (
        attribute_signatures(folder, name, vocabulary.names) for name in ("default", confused)
    )
    design = neighbours(true[seen], bases).reshape(-1, 3)
    blur = np.linalg.lstsq(design, wrong[seen].ravel(), rcond=None)[0]
    print(
        "{}: {:.2f} × true + {:.2f} × same adjective + {:.2f} × same part".format(confused, *blur)
    )
    features = image_features(folder, labels.ids, backbone).matrix
    print(f"| H with | {' | '.join(METHODS)} | Mean |\n" + "|---" * (len(METHODS) + 2) + "|")
    for title, matrix in {
        "true labels": true,
        confused: wrong,
        "true labels, blurred": neighbours(true, bases) @ blur,
    }.items():
        found = score_gzsl(features, labels.label, labels.split, matrix, seeds=seeds)
        cells = [scores.harmonic for scores in found.values()]
        print(f"| {title} |", *(f"{h:.1f} |" for h in [*cells, np.mean(cells)]), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("path", metavar="DIR")
    parser.add_argument("--confused", default="zsla")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--backbone")
    main(**vars(parser.parse_args()))
