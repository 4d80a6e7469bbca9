"""Small zero-shot problems, as arrays and as xlsa17 files written without our writer."""

from typing import NamedTuple

import numpy as np
from scipy.io import savemat

from dataset_factory.evaluation.gzsl.classifier import ZeroShotClassifier, bilinear

SEEN, CLASSES, ATTRIBUTES = 16, 20, 10


class Ridge(ZeroShotClassifier):
    """Somebody else's method."""

    penalty: float = 1.0

    def _train(self, task, settings):
        x, targets = task.features, task.signatures[task.labels]
        gram = x.T @ x + self.penalty * np.eye(x.shape[1])
        return bilinear(np.linalg.solve(gram, x.T @ targets), task.signatures)


class Problem(NamedTuple):
    features: np.ndarray
    labels: np.ndarray
    split: np.ndarray
    signatures: np.ndarray


def problem(seed=0, per_class=15, width=24, noise=0.5):
    """Features are a linear map of distinct binary signatures, plus noise."""
    rng = np.random.default_rng(seed)
    codes = rng.choice(np.arange(1, 2**ATTRIBUTES), CLASSES, replace=False)
    signatures = (codes[:, None] >> np.arange(ATTRIBUTES) & 1).astype(float)
    labels = np.repeat(np.arange(CLASSES), per_class)
    features = (signatures @ rng.normal(size=(ATTRIBUTES, width)))[labels]
    features += noise * rng.normal(size=features.shape)
    split = np.where(np.arange(len(labels)) % 5, "train", "test_seen").astype(object)
    split[labels >= SEEN] = "test_unseen"
    return Problem(features.astype(np.float32), labels, split, signatures)


def write_xlsa(folder, data=None, **changes):
    """The published layout. `changes` replace variables of either file, and None removes one."""
    data = data or problem()

    def rows(mask):
        return (np.flatnonzero(mask) + 1).astype(np.uint16)[:, None]

    def cells(texts):
        return np.array(texts, object)[:, None]

    train = data.split == "train"
    images = {
        "features": data.features.T.astype(float),
        "labels": (data.labels + 1).astype(np.uint8)[:, None],
        "image_files": cells([f"/disk/me/c{c}/{i}.jpg" for i, c in enumerate(data.labels)]),
    }
    splits = {
        "att": data.signatures.T / np.linalg.norm(data.signatures, axis=1),
        "original_att": 100 * data.signatures.T,
        "allclasses_names": cells([f"kind+{c}" for c in range(len(data.signatures))]),
        "trainval_loc": rows(train),
        "train_loc": rows(train & (data.labels >= 3)),
        "val_loc": rows(train & (data.labels < 3)),
        "test_seen_loc": rows(data.split == "test_seen"),
        "test_unseen_loc": rows(data.split == "test_unseen"),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, fields in {"res101.mat": images, "att_splits.mat": splits}.items():
        fields = {key: changes.get(key, value) for key, value in fields.items()}
        savemat(folder / name, {key: value for key, value in fields.items() if value is not None})
    return folder
