"""Response maps of each attribute's top images, which the report draws."""

import json

import numpy as np
import safetensors.numpy

from .features.cells import Features
from .fitted import FittedAnnotator

TOP = 8


def top_responses(
    fitted: FittedAnnotator, features: Features, ids: np.ndarray, scores: np.ndarray
) -> bytes | None:
    """A safetensors file: `maps` uint8 (A, K, H, W), and A lists of K `ids` as its metadata.

    Each map is stretched to run from 0 to 255. None if the method makes no maps.
    """
    top = np.stack([np.argsort(-column, kind="stable")[:TOP] for column in scores.T])
    rows, slot = np.unique(top, return_inverse=True)
    slot, done = slot.reshape(top.shape), 0
    found: dict[tuple[int, int], np.ndarray] = {}
    for batch in features.take(rows).batches():
        if (maps := fitted.respond(batch).maps) is None:
            return None
        for attribute, rank in np.argwhere((slot >= done) & (slot < done + len(batch))):
            found[attribute, rank] = _stretched(maps[slot[attribute, rank] - done, attribute])
        done += len(batch)
    stacked = np.stack([found[key] for key in sorted(found)])
    tensors = {"maps": stacked.reshape(*top.shape, *stacked.shape[1:])}
    return safetensors.numpy.save(tensors, {"ids": json.dumps(ids[top].tolist())})


def _stretched(values: np.ndarray) -> np.ndarray:
    return (255 * ((values - values.min()) / (np.ptp(values) or 1))).round().astype(np.uint8)
