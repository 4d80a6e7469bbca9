"""What every annotation method is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field, JsonValue

from ..schemas.errors import MAX_SEED
from ..schemas.labels import Labels
from ..schemas.record import Record
from ..schemas.vocabulary import Vocabulary
from .features.cells import Extractor, Features, joined

#: `with progress(description, total) as advance: advance(steps)`
Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]


@contextmanager
def silent(description: str, total: int) -> Iterator[Callable[[int], None]]:
    yield lambda steps: None


class Settings(Record):
    """The switches of all methods. Each method names those that it obeys in `options`.

    `unimodal` is the weight of ZSLA's uni-modal term. `epochs` and `steps` fix the length of the
    detectors' and of the intersection's training, whatever the schedule.
    """

    seed: int = Field(default=0, ge=0, le=MAX_SEED)
    locations: bool = True
    keypoints: bool = True
    unimodal: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    schedule: Literal["auto", "paper"] = "auto"
    epochs: int | None = Field(default=None, ge=1)
    steps: int | None = Field(default=None, ge=1)


@dataclass(frozen=True)
class Training:
    """All that a method may learn from: N rows, of which the mask `validation` marks some.

    `labels` has the seen attributes only, in the vocabulary's order, with -1 for unknown. Its
    locations are empty and its keypoints None where the settings turn them off. `vectors` has one
    word vector for each adjective and part, if the method asks for them.
    """

    labels: Labels
    features: Features
    validation: np.ndarray
    vectors: Mapping[str, np.ndarray] | None = None


class Response(NamedTuple):
    """For n images and A attributes, as float32.

    `scores` (n, A) are probabilities, `peaks` (n, A, 2) are x and y from 0 to 1, and `maps`
    (n, A, H, W) cover the whole image with values that grow with the evidence, from 0 to 1.
    """

    scores: np.ndarray
    peaks: np.ndarray
    maps: np.ndarray


class Annotator(ABC):
    """Detectors for every attribute of `vocabulary`, learned from labels of the seen ones.

    All of its attributes are compounds of an adjective and a part. The same settings and training
    data give the same detectors, and an image's response doesn't depend on its batch.
    """

    #: The backbone used unless the user names one.
    backbone: ClassVar[str] = "resnet101.tv_in1k"
    #: Further cell features, by their name in `Features`.
    descriptors: ClassVar[Mapping[str, Extractor]] = {}
    #: How many seen attributes must share each adjective and each part.
    seen_per_base: ClassVar[int] = 1
    #: The settings, besides the seed, that the method obeys. Others are refused.
    options: ClassVar[frozenset[str]] = frozenset({"locations", "keypoints"})
    needs_vectors: ClassVar[bool] = False

    #: (A,): a label is 1 where its score is at least this. Set by `fit`, and saved for the method.
    thresholds: np.ndarray

    def __init__(self, vocabulary: Vocabulary, settings: Settings) -> None:
        self.vocabulary = vocabulary
        self.settings = settings
        #: The quality of the novel labels, if `fit` can estimate it: mauroc, f1 and the like.
        self.estimate: dict[str, JsonValue] | None = None
        #: What `fit` chose by validation, for the record.
        self.chosen: dict[str, JsonValue] = {}

    @abstractmethod
    def fit(self, training: Training, progress: Progress = silent) -> None:
        """Learn the detectors and set `thresholds`."""

    @abstractmethod
    def respond(self, features: Features) -> Response:
        """Run the detectors on one batch of images."""

    def scores(self, features: Features) -> np.ndarray:
        """(N, A), for any number of images."""
        return joined(len(features), (self.respond(batch).scores for batch in features.batches()))

    def validation_scores(self, features: Features) -> np.ndarray:
        """The validation rows' scores after `fit`, from which the forest measures error rates.

        Those rows may stop training and set thresholds. A method that learns more from them
        overrides this, with detectors that didn't.
        """
        return self.scores(features)

    @abstractmethod
    def state(self) -> dict[str, np.ndarray]:
        """The arrays that `respond` needs."""

    @abstractmethod
    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Take up what `state` gave, in place of `fit`."""
