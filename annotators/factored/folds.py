"""What cross-validation leaves out: folds of images, and sets of seen attributes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..bases import Bases

FOLDS, ATTRIBUTE_FOLDS = 3, 4


@dataclass(frozen=True)
class CrossValidationPlan:
    """The fits that cross-validation needs: each of `attribute_folds` + 1 by each of `folds` + 1.

    `fold` (N,) is the fold of each image, and `attribute_fold` (S,) that of each seen attribute.
    Fit (g, f) leaves out the attributes of fold g and the images of fold f, and scores those
    images. The last g leaves out no attribute. The last f has the images whose labels are hidden
    from all fits, so the fits that score them learn from every other image.
    """

    fold: np.ndarray
    folds: int
    attribute_fold: np.ndarray
    attribute_folds: int

    @classmethod
    def draw(
        cls,
        bases: Bases,
        classes: np.ndarray,
        hidden: np.ndarray,
        seed: int,
        photos: np.ndarray | None = None,
    ) -> Self:
        """Folds of whole `classes` (N,) if there are enough, and attribute folds that share few
        bases, if any attribute is novel. Objects with the same of `photos` (N,) share a fold."""
        unit = np.unique(classes[~hidden], return_inverse=True)[1]
        if np.bincount(unit, minlength=1).max() > len(unit) / (2 * FOLDS):
            unit = np.arange(len(unit))
        if photos is not None and len(np.unique(photos[~hidden])) >= FOLDS:
            unit = np.unique(photos[~hidden], return_inverse=True)[1]
        fold = np.full(len(classes), FOLDS)
        fold[~hidden] = (
            np.random.default_rng(seed).permutation(unit.max(initial=0) + 1)[unit] % FOLDS
        )
        count = ATTRIBUTE_FOLDS if 0 < len(bases.seen) < len(bases.pairs) else 0
        chosen, used = np.zeros(len(bases.seen), np.int64), np.zeros((len(bases), max(count, 1)))
        for attribute, pair in enumerate(bases.pairs[bases.seen]):
            # Ties go to the emptiest fold, or attributes that share no base would all be in one.
            chosen[attribute] = np.lexsort([used.sum(axis=0), used[pair].sum(axis=0)])[0]
            used[pair, chosen[attribute]] += 1
        return cls(fold, FOLDS, chosen, count)

    def whole(self) -> Self:
        """The plan of one fit, which leaves nothing out."""
        return type(self)(0 * self.fold, 0, 0 * self.attribute_fold, 0)

    def admits(self, row: np.ndarray, attribute_fold: np.ndarray) -> np.ndarray:
        """(M, fits): which fits may learn from labels of these images and attribute folds."""
        by_image = self.fold[row, None] != np.arange(self.folds + 1)
        by_attribute = attribute_fold[:, None] != np.arange(self.attribute_folds + 1)
        by_image[:, -1] = by_attribute[:, -1] = True
        return (by_attribute[:, :, None] & by_image[:, None]).reshape(len(row), self.fits)

    @property
    def fits(self) -> int:
        return (self.attribute_folds + 1) * (self.folds + 1)

    def fit(self, attribute_fold: int, fold: int | np.ndarray) -> np.ndarray:
        """The number of fit (g, f) among all."""
        return np.asarray(attribute_fold * (self.folds + 1) + fold)

    def derivable(self, bases: Bases, given: np.ndarray) -> np.ndarray:
        """(S,): whether both bases of a seen attribute have positives outside its fold."""
        members, taught = bases.members, (given == 1).any(axis=0)
        folds = self.attribute_fold[:, None] != self.attribute_fold
        elsewhere = (folds & taught) @ members
        return (elsewhere | ~members).all(axis=1) & (self.attribute_folds > 0)

    def without(self, given: np.ndarray, attribute_fold: int) -> np.ndarray:
        """The seen attributes' labels (N, S), with those of one attribute fold unknown."""
        if attribute_fold == self.attribute_folds:
            return given
        return np.where(self.attribute_fold == attribute_fold, np.int8(-1), given)
