"""The fitted `factored` model: the local model, the whole-image model, or both with a stack."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ...schemas.vocabulary import Attribute, Vocabulary
from ..bases import Bases
from ..contract import Response
from ..features.cells import Features
from ..prompts import TextEmbeddings
from .guard import Guard, Scores
from .linear_terms import Inputs, LinearTerms, first_scores
from .local.model import LocalModel
from .phrases import yes_or_no
from .prior import TextPrior
from .selection import Typical
from .stack import Stack, StandIn
from .summary import Summariser

#: The most photos from which base rates and thresholds are judged.
TYPICAL_PHOTOS = 1500


def as_pairs(vocabulary: Vocabulary) -> Vocabulary:
    """An attribute that is no pair gets an adjective of its own, and if need be an unnamed part."""

    def pair(a: Attribute) -> Attribute:
        return a if a.compound else a.replace(adjective=f"\0{a.name}", part=a.part or "\0")

    return vocabulary.replace(attributes=[pair(a) for a in vocabulary.attributes], only_for={})


class ImageReader(NamedTuple):
    """Turns photos into `Inputs`. It lacks a `summariser` where nothing would read a summary."""

    prior: TextPrior | None
    summariser: Summariser | None

    @classmethod
    def fit(
        cls,
        vocabulary: Vocabulary,
        features: Features,
        others: Features | None,
        text: TextEmbeddings | None,
        seed: int,
    ) -> tuple[Self, Inputs, Typical]:
        """A reader for photos like `features` and the `others`, with the inputs of the first and
        those of `typical_photos`."""
        count, step = len(features), _step(features, others)
        rest = typical_photos(features, others)[1]
        photos, summariser = [features, rest], None
        summaries = np.zeros((count + len(rest), 0), np.float32)
        if features or (rest and yes_or_no(vocabulary).any()):
            summariser, summaries = Summariser.fit(photos, seed)
        rows = np.r_[np.arange(0, count, step), np.arange(count, len(summaries))]
        prior, embeddings = None, None
        if text is not None:
            embeddings = np.concatenate([some.embeddings for some in photos])
            prior = TextPrior.fit(vocabulary, text, embeddings[rows], summaries[rows])
        reader = cls(prior, summariser)
        inputs = reader._inputs(vocabulary, embeddings, summaries)
        typical = Typical(inputs.take(rows), np.where(rows < count, rows, -1))
        return reader, inputs.take(slice(count)), typical

    def summaries(self, features: Features) -> np.ndarray:
        """(N, D). They take most of the time that it takes to read a photo."""
        nothing = np.zeros((len(features), 0), np.float32)
        return self.summariser(features) if self.summariser else nothing

    def __call__(
        self, vocabulary: Vocabulary, features: Features, summaries: np.ndarray | None = None
    ) -> Inputs:
        summaries = self.summaries(features) if summaries is None else summaries
        return self._inputs(vocabulary, features.embeddings if self.prior else None, summaries)

    def _inputs(
        self, vocabulary: Vocabulary, embeddings: np.ndarray | None, summaries: np.ndarray
    ) -> Inputs:
        if self.prior is None or embeddings is None:
            return Inputs(
                np.ones((1, len(summaries), len(vocabulary.names)), np.float32), summaries
            )
        cues = self.prior.cues(vocabulary, embeddings, summaries)
        return Inputs(cues, np.c_[self.prior.hints(cues), summaries])


def typical_photos(features: Features, others: Features | None) -> tuple[Features, Features]:
    """The same share of both sets, so that together they are an even sample of all photos."""
    some = slice(0, None, _step(features, others))
    return features.take(some), others.take(some) if others else features.take(slice(0))


def _step(features: Features, others: Features | None) -> int:
    return (len(features) + len(others or ())) // TYPICAL_PHOTOS + 1


class WholeImageModel(NamedTuple):
    """The model that reads a photo as a whole.

    Its `stack` weighs it against the local model, which knows the `taught` attributes (A,). Its
    `guard` limits what the labels may change of the text model's answers.
    """

    reader: ImageReader
    terms: LinearTerms
    stack: Stack
    stand_in: StandIn
    taught: np.ndarray
    guard: Guard | None = None

    def scores(
        self, vocabulary: Vocabulary, inputs: Inputs, local: np.ndarray | None
    ) -> np.ndarray:
        """(N, A), with the `local` model's scores of the same photos if there is one."""
        sources = self.stand_in.sources(self.terms.logits(inputs), local, self.taught)
        learned = self.stack.scores(sources, vocabulary.one_of_columns)
        if self.guard is None:
            return learned
        return self.guard.scores(vocabulary, Scores(learned, first_scores(vocabulary, inputs)))

    def state(self) -> dict[str, np.ndarray]:
        prior, summariser = self.reader
        return {
            **(prior._asdict() if prior else {}),
            **(summariser.state() if summariser else {}),
            **self.terms._asdict(),
            **(self.guard._asdict() if self.guard else {}),
            "stack": self.stack.weights,
            "stand_in": np.array(self.stand_in),
            "taught": self.taught,
        }

    @classmethod
    def restore(cls, state: Mapping[str, np.ndarray]) -> Self:
        reader = ImageReader(
            TextPrior(*(state[name] for name in TextPrior._fields if name in state))
            if "directions" in state
            else None,
            Summariser.restore(state) if "axes" in state else None,
        )
        terms = LinearTerms(state["cue_weights"], state["slopes"])
        stand_in = StandIn(*state["stand_in"].tolist())
        guard = Guard(state["shift"], state["loyalty"]) if "shift" in state else None
        return cls(reader, terms, Stack(state["stack"]), stand_in, state["taught"], guard)


#: Before the whole-image model's names in a saved state. The local model's have no prefix.
_WHOLE = "whole."


@dataclass(frozen=True)
class Model:
    """At least one of `local` and `whole` is there. Only the local model says where."""

    vocabulary: Vocabulary
    local: LocalModel | None
    whole: WholeImageModel | None

    def respond(self, features: Features, with_maps: bool = True) -> Response:
        found = self.local.respond(features, self._bases, with_maps) if self.local else None
        if self.whole is None:
            assert found is not None
            return found
        inputs = self.whole.reader(self.vocabulary, features)
        scores = self.whole.scores(self.vocabulary, inputs, found.scores if found else None)
        return found._replace(scores=scores) if found else Response(scores)

    def typical_scores(self, photos: Sequence[Features], inputs: Inputs | None) -> np.ndarray:
        """(M, A), of `typical_photos` whose `inputs` were read already, if the model needs any."""
        local = None
        if self.local:
            found = (self.local.respond(some, self._bases, False) for some in photos if some)
            local = np.concatenate([response.scores for response in found])
        if self.whole and inputs:
            return self.whole.scores(self.vocabulary, inputs, local)
        assert local is not None
        return local

    @cached_property
    def _bases(self) -> Bases:
        return Bases.of(as_pairs(self.vocabulary))

    def state(self) -> dict[str, np.ndarray]:
        whole = {_WHOLE + k: v for k, v in self.whole.state().items()} if self.whole else {}
        return {**(self.local.state() if self.local else {}), **whole}

    @classmethod
    def restore(cls, vocabulary: Vocabulary, state: Mapping[str, np.ndarray]) -> Self:
        whole = {k.removeprefix(_WHOLE): v for k, v in state.items() if k.startswith(_WHOLE)}
        local = LocalModel.restore(state) if len(whole) < len(state) or not whole else None
        return cls(vocabulary, local, WholeImageModel.restore(whole) if whole else None)
