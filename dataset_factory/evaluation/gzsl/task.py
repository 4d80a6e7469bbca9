"""What a zero-shot classifier learns from, and the validation task on which it chooses settings."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...annotators.validation_rows import share_of_each
from ...schemas.errors import DatasetFactoryError

#: As in the proposed splits of Xian et al. (2017): a quarter to a third of the training classes
#: validate, and a fifth of the seen classes' images test.
HELD_OUT_CLASSES = 0.25
HELD_OUT_IMAGES = 0.2
FEWEST_SEEN_CLASSES = 4


@dataclass(frozen=True)
class Task:
    """Training `features` (N, D) and `labels` (N,), and unit `signatures` (classes, A).

    Classes that have a signature but no row are the unseen ones.
    """

    features: np.ndarray
    labels: np.ndarray
    signatures: np.ndarray

    @cached_property
    def seen(self) -> np.ndarray:
        return np.bincount(self.labels, minlength=len(self.signatures)) > 0

    @cached_property
    def seen_labels(self) -> np.ndarray:
        """The labels as indices into `signatures[seen]`."""
        return (np.cumsum(self.seen) - 1)[self.labels]


@dataclass(frozen=True)
class ValidationTask:
    """A smaller task within the training rows, and the held-out rows that test it."""

    task: Task
    features: np.ndarray
    labels: np.ndarray

    @cached_property
    def unseen(self) -> Task:
        """The held-out classes alone: their rows and signatures."""
        rows, classes = ~self.task.seen[self.labels], ~self.task.seen
        labels = (np.cumsum(classes) - 1)[self.labels[rows]]
        return Task(self.features[rows], labels, self.task.signatures[classes])


def validation_task(task: Task, rng: np.random.Generator) -> ValidationTask:
    """Hold out a quarter of the seen classes, and a fifth of the rows of the others."""
    labels, signatures = task.seen_labels, task.signatures[task.seen]
    if len(signatures) < FEWEST_SEEN_CLASSES:
        raise DatasetFactoryError(
            f"Settings are chosen on held-out training classes, which takes {FEWEST_SEEN_CLASSES} "
            f"or more classes with training images. There are {len(signatures)}."
        )
    classes = rng.permutation(len(signatures))[: max(2, round(HELD_OUT_CLASSES * len(signatures)))]
    unseen = np.isin(labels, classes)
    held = unseen | share_of_each(labels, HELD_OUT_IMAGES, rng)
    if (held == unseen).all():
        raise DatasetFactoryError(
            "Settings are chosen on held-out training images, which takes two or more training "
            "images of most seen classes. Add photos, or render more with `generate "
            "--images-per-class`."
        )
    inner = Task(task.features[~held], labels[~held], signatures)
    return ValidationTask(inner, task.features[held], labels[held])
