"""The class signatures that every config with scores publishes."""

import numpy as np

from ..evaluation.signatures import protocol_rows, score_signatures
from ..schemas.labels import to_matrix
from ..schemas.manifest import Manifest
from .class_matrix import to_csv
from .reader import Folder
from .spreadsheet import to_csv_bytes

SIGNATURES_FILE = "signatures.csv"
#: The `test_unseen` images that went into the signatures. A leak-free test leaves them out.
IMAGES_FILE = "signature-images.csv"


def signature_files(folder: Folder, config: str) -> dict[str, bytes]:
    """The extra files of a config with scores, by name. A dataset without classes has none."""
    manifest = folder.manifest
    if len(manifest.classes) < 2:
        return {}
    batches = [
        (t["id"].to_numpy(), t["label"].to_numpy(), np.full(len(t), s), to_matrix(t["scores"]))
        for s, t in folder.batches(config, ["id", "label", "scores"])
    ]
    ids, labels, split, scores = map(np.concatenate, zip(*batches, strict=True))
    rows, _ = protocol_rows(ids, labels, split)
    vocabulary = manifest.vocabulary.select(manifest.config(config).attributes)
    matrix = score_signatures(scores[rows], labels[rows], seen_classes(manifest), vocabulary)
    unseen = sorted(ids[rows & (split == "test_unseen")])
    return {
        SIGNATURES_FILE: to_csv(matrix, manifest.class_names, vocabulary.names),
        IMAGES_FILE: to_csv_bytes(["id"], ([key] for key in unseen)),
    }


def seen_classes(manifest: Manifest) -> np.ndarray:
    return np.array([record.seen for record in manifest.classes])
