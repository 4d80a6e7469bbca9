"""What every annotation method is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field, JsonValue

from ..schemas.errors import MAX_SEED
from ..schemas.labels import Labels
from ..schemas.record import Record
from ..schemas.vocabulary import Vocabulary
from .features.cells import BACKBONE, EMBEDDING, Extractor, Features, joined
from .prompts import TextEmbeddings, attribute_prompt
from .validation_rows import HELD_OUT

#: `with progress(description, total) as advance: advance(steps)`
Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]


@contextmanager
def silent(description: str, total: int) -> Iterator[Callable[[int], None]]:
    yield lambda steps: None


@dataclass(frozen=True)
class Training:
    """All that a method may learn from: N train rows that have a label.

    Args:
        labels: Of the seen attributes only, in the vocabulary's order, with -1 for unknown.
            Locations are empty and keypoints None where the settings turn them off. With a text
            model there may be no rows, no columns or no positive label.
        features: Of the same rows.
        validation: (N,), marks the rows that are set aside for making choices.
        vectors: A word vector for each adjective and part, if the method `needs_vectors`.
        text: The embeddings of the method's `prompts`, if a text model is used. The images' are
            then `features.embeddings`.
        unlabelled: The features of the train rows that have no label.

    Example:
        >>> taught = training.labels.take(~training.validation)
    """

    labels: Labels
    features: Features
    validation: np.ndarray
    vectors: Mapping[str, np.ndarray] | None = None
    text: TextEmbeddings | None = None
    unlabelled: Features | None = None


class Response(NamedTuple):
    """For n images and A attributes, as float32.

    Args:
        scores: (n, A) probabilities.
        peaks: (n, A, 2), x and y from 0 to 1. None if the method doesn't say where.
        maps: (n, A, H, W) over the whole image, growing with the evidence from 0 to 1, or None.

    Example:
        >>> Response(np.full((len(features), 24), 0.5, np.float32))
    """

    scores: np.ndarray
    peaks: np.ndarray | None = None
    maps: np.ndarray | None = None


class Method:
    """What `annotate` takes as its `method`: an `Annotator`, or a `Simulator` of one."""

    class Settings(Record):
        """What `--set KEY=VALUE` reaches. A method adds fields in a subclass of the same name."""

        seed: int = Field(default=0, ge=0, le=MAX_SEED)
        locations: bool = True
        keypoints: bool = True


Settings = Method.Settings


class Annotator(Method, ABC):
    """Detectors for every attribute of a vocabulary, learned from labels of the seen ones.

    The same settings and training data give the same detectors, and an image's response doesn't
    depend on its batch. `testing.check_annotator` checks a subclass.

    Args:
        vocabulary: The attributes to label.
        settings: An instance of the class's own `Settings`.

    Example:
        >>> annotator = MyMethod(vocabulary, MyMethod.Settings(seed=1))
        >>> annotator.fit(training)
        >>> scores = annotator.scores(features)
    """

    # What the method reads. `extractors` follows from these.
    #: The backbone used unless the user names one, or None if the method reads no backbone.
    backbone: ClassVar[str | None] = "resnet101.tv_in1k"
    #: Further cell features, by their name in `Features`.
    descriptors: ClassVar[Mapping[str, Extractor]] = {}
    #: The method reads one vector for each image: the dataset's own features, or the mean cell.
    pooled: ClassVar[bool] = False
    #: Whether the method takes a vision-language model.
    text_model: ClassVar[Literal["never", "optional", "required"]] = "never"
    needs_vectors: ClassVar[bool] = False

    # What it learns from, and what it labels. `attributes_to_label` follows from these.
    #: If false, the method is given no labels.
    supervised: ClassVar[bool] = True
    #: If false, it labels only the seen attributes.
    synthesizes: ClassVar[bool] = True
    #: It is given only pairs of an adjective and a part. ZSLA's detectors take the others.
    pairs_only: ClassVar[bool] = True
    #: How many seen attributes must share each adjective and each part, without a text model.
    seen_per_base: ClassVar[int] = 1

    #: The most images that `respond_without_maps` is given at once.
    at_once: ClassVar[int] = 64

    #: (A,): a label is 1 where its score is at least this. NaN means that there is no evidence
    #: on the attribute, whose labels are then -1. Set by `fit`, and saved for the method.
    thresholds: np.ndarray

    def __init__(self, vocabulary: Vocabulary, settings: Settings) -> None:
        self.vocabulary = vocabulary
        self.settings = settings
        #: The quality of the labels, if `fit` can estimate it: mauroc, f1 and the like.
        self.estimate: dict[str, JsonValue] | None = None
        #: Why there is no estimate, or only part of one, as a sentence.
        self.no_estimate: str | None = None
        #: What `fit` chose by validation, for the record.
        self.chosen: dict[str, JsonValue] = {}
        #: (A,), the attributes whose labels `fit` takes for corrections of a model's mistakes.
        #: Any other model would look better on those, so they can't justify fine-tuning.
        self.corrected = np.zeros(len(vocabulary.attributes), bool)
        #: (A,), the attributes whose labelled photos may be no random sample.
        self.hand_picked = ~self.corrected
        #: `fit` makes this false if `respond` won't read the text model's image embeddings.
        self.uses_text = self.text_model != "never"

    @classmethod
    def extractors(
        cls, backbone: Extractor | None, text_model: Extractor | None = None
    ) -> dict[str, Extractor]:
        """The sources of the method's features, by their names in `Features`."""
        models = {BACKBONE: backbone, EMBEDDING: text_model}
        return {**{name: model for name, model in models.items() if model}, **cls.descriptors}

    @classmethod
    def attributes_to_label(cls, given: Vocabulary, with_text: bool) -> Vocabulary:
        """The seen attributes, and those that the method can get without labels.

        A text model can get any. But where the pairs come in groups, as in CUB, they alone are
        the benchmark's novel attributes.
        """
        by_name = with_text and not cls.pairs_only
        benchmark = any(a.group is not None for a in given.attributes)
        in_one_of = {name for group in given.one_of for name in group}
        return given.select(
            a.name
            for a in given.attributes
            if a.seen
            or (a.compound and cls.synthesizes)
            or (by_name and (a.name in in_one_of or not benchmark))
        )

    @classmethod
    def validation_rows(
        cls, classes: np.ndarray, set_aside: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """The mask `Training.validation`, for two or more labelled images of these `classes`.

        It takes the images of the classes that the dataset has `set_aside`, which stand for unseen
        classes. Without those, it takes a fifth of the images at random.
        """
        if set_aside.any() and not set_aside.all():
            return set_aside
        return rng.permutation(len(classes)) < max(1, round(HELD_OUT * len(classes)))

    @classmethod
    def prompts(cls, vocabulary: Vocabulary) -> Sequence[str]:
        """The phrases that a text model embeds for `Training.text`."""
        return [attribute_prompt(attribute) for attribute in vocabulary.attributes]

    @abstractmethod
    def fit(self, training: Training, progress: Progress = silent) -> None:
        """Learn the detectors and set `thresholds`."""

    @abstractmethod
    def respond(self, features: Features) -> Response:
        """Run the detectors on one batch of images."""

    def respond_without_maps(self, features: Features) -> Response:
        """The scores and peaks of `respond`. Override it if they can be had sooner alone."""
        return self.respond(features)._replace(maps=None)

    def scores(self, features: Features) -> np.ndarray:
        """(N, A), for any number of images."""
        responses = map(self.respond_without_maps, features.batches(self.at_once))
        return joined(len(features), (response.scores for response in responses))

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


class Simulator(Method, ABC):
    """Makes scores from the true labels, to stand in for those of detectors."""

    @classmethod
    @abstractmethod
    def simulate(cls, labels: np.ndarray, settings: Settings) -> tuple[np.ndarray, str]:
        """Scores for `labels` (N, A), and a sentence for the card on how they were made."""
