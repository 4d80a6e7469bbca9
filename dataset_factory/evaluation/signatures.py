"""Class signatures made from images' attribute scores, and the images that may go into them."""

import hashlib

import numpy as np

from ..annotators.validation_rows import place_in_class
from ..schemas.errors import check_choice
from ..schemas.vocabulary import Vocabulary

PROTOCOLS = ("strict", "paper")
#: Probabilities are kept this far from 0 and 1, so that no one image decides a class's mean.
MARGIN = 1e-4
#: Where related pairs have this correlation over the classes, nothing is added to them.
RELATED_ENOUGH = 0.5


def protocol_rows(
    ids: np.ndarray, labels: np.ndarray, split: np.ndarray, protocol: str = "strict"
) -> tuple[np.ndarray, np.ndarray]:
    """Say which rows the class signatures are made from, and which are tested: two masks (N,).

    Under "strict", no row is in both. A seen class's signature comes from its `train` rows. An
    unseen class's comes from the half of its rows whose ids have the lowest SHA-256, and the other
    half is tested. Under "paper", every row goes into its class's signature, and both test splits
    are tested whole.

    Args:
        ids: (N,) strings.
        labels: (N,) class indices. A row of unknown class (-1) is in neither mask.
        split: (N,) "train", "test_seen" or "test_unseen".
        protocol: "strict" or "paper".

    Example:
        >>> describing, tested = protocol_rows(rows.ids, rows.label, rows.split)
    """
    check_choice(protocol, PROTOCOLS, "protocol")
    known, describing = labels >= 0, split == "train"
    if protocol == "paper":
        return known, known & ~describing
    unseen = np.flatnonzero(known & (split == "test_unseen"))
    hashes = [hashlib.sha256(key.encode()).hexdigest() for key in ids[unseen]]
    sizes = np.bincount(labels[unseen])[labels[unseen]]
    describing[unseen] = place_in_class(labels[unseen], np.array(hashes)) < np.maximum(
        sizes // 2, 1
    )
    return known & describing, known & ~describing


def score_signatures(
    scores: np.ndarray, labels: np.ndarray, seen: np.ndarray, vocabulary: Vocabulary | None = None
) -> np.ndarray:
    """(classes, A): each class's mean logit, standardised per attribute over the seen classes.

    Args:
        scores: (N, A) probabilities of the rows that describe the classes.
        labels: (N,) their classes. A class without rows gets NaN.
        seen: (classes,) true for the classes that have training images.
        vocabulary: Of the A attributes. With it, a pair also gains from its related pairs.

    Example:
        >>> signatures = score_signatures(rows.scores[describing], rows.label[describing], seen)
    """
    means = np.full((len(seen), scores.shape[1]), np.nan)
    for index in np.unique(labels):
        own = scores[labels == index].astype(np.float64).clip(MARGIN, 1 - MARGIN)
        means[index] = np.log(own / (1 - own)).mean(axis=0)
    described = np.isin(np.arange(len(seen)), labels)
    if not described.any():
        return means
    reference = described & seen if (described & seen).sum() > 1 else described
    signatures = _standardised(means, reference)
    return _with_related(signatures, reference, vocabulary) if vocabulary else signatures


def _standardised(values: np.ndarray, reference: np.ndarray) -> np.ndarray:
    deviation = values[reference].std(axis=0)
    # An attribute that is the same in all seen classes can teach nothing.
    return (values - values[reference].mean(axis=0)) / np.where(deviation > 1e-6, deviation, np.inf)


def _with_related(
    signatures: np.ndarray, reference: np.ndarray, vocabulary: Vocabulary
) -> np.ndarray:
    """Add to each pair the mean of the others with its adjective, and of those with its part.

    A red cube looks more like a red sphere than like a blue one, and exact scores hide that from a
    classifier. Less is added where such pairs go together anyway, as a bird's colours do.
    """
    grouped = {name for group in vocabulary.one_of for name in group}
    pairs = np.array([a.compound and a.name not in grouped for a in vocabulary.attributes])
    others = np.outer(pairs, pairs) & ~np.eye(len(pairs), dtype=bool)
    words = np.array([(str(a.adjective), str(a.part)) for a in vocabulary.attributes]).T
    related = np.array([others & (own[:, None] == own) for own in words])
    if not (columns := related.any(axis=1).all(axis=0)).any():
        return signatures
    means = [signatures @ own / np.maximum(own.sum(axis=0), 1) for own in related]
    products = (signatures * _standardised(mean, reference) for mean in means)
    correlation = max(product[reference][:, columns].mean() for product in products)
    weight = np.clip(1 - correlation / RELATED_ENOUGH, 0, 1)
    return _standardised(signatures + weight * columns * sum(means), reference)
