"""The fitted `factored` model: the local model, the whole-image model, or both with a stack."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ...schemas.vocabulary import Attribute, Vocabulary
from ..bases import Bases
from ..contract import Response
from ..features.cells import Features
from ..prompts import TextEmbeddings
from .linear_terms import Inputs, LinearTerms
from .local.model import LocalModel
from .prior import TextPrior
from .stack import Stack, StandIn
from .summary import Summariser


def as_pairs(vocabulary: Vocabulary) -> Vocabulary:
    """An attribute that is no pair gets an adjective of its own, and if need be an unnamed part."""

    def pair(a: Attribute) -> Attribute:
        return a if a.compound else a.replace(adjective=f"\0{a.name}", part=a.part or "\0")

    return vocabulary.replace(attributes=[pair(a) for a in vocabulary.attributes])


class ImageReader(NamedTuple):
    """Turns images into `Inputs`. It lacks a `summariser` where there was no label to learn."""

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
    ) -> tuple[Self, Inputs]:
        """A reader for images like these and the `others`, and the inputs of the first."""
        prior = None
        if text is not None:
            embeddings = [
                some.thinned(5000).embeddings for some in (features, others) if some is not None
            ]
            prior = TextPrior.fit(vocabulary, text, np.concatenate(embeddings))
        inputs = cls(prior, None)(vocabulary, features)
        if not features:
            return cls(prior, None), inputs
        summariser, summaries = Summariser.fit(features, others, seed)
        return cls(prior, summariser), inputs._replace(summaries=summaries)

    def __call__(self, vocabulary: Vocabulary, features: Features) -> Inputs:
        cues = np.ones((1, len(features), len(vocabulary.names)), np.float32)
        return Inputs(
            self.prior.cues(vocabulary, features.embeddings) if self.prior else cues,
            self.summariser(features) if self.summariser else cues[0, :, :0],
        )


class WholeImageModel(NamedTuple):
    """With the `stack` that weighs it against the local model, which knows the `taught` (A,)."""

    reader: ImageReader
    terms: LinearTerms
    stack: Stack
    stand_in: StandIn
    taught: np.ndarray

    def scores(
        self, vocabulary: Vocabulary, features: Features, local: np.ndarray | None
    ) -> np.ndarray:
        logits = self.terms.logits(self.reader(vocabulary, features))
        sources = self.stand_in.sources(logits, local, self.taught)
        return self.stack.scores(sources, vocabulary.one_of_columns)

    def state(self) -> dict[str, np.ndarray]:
        prior, summariser = self.reader
        return {
            **(prior._asdict() if prior else {}),
            **(summariser.state() if summariser else {}),
            **self.terms._asdict(),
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
        return cls(reader, terms, Stack(state["stack"]), stand_in, state["taught"])


#: Before the whole-image model's names in a saved state. The local model's have no prefix.
_WHOLE = "whole."


@dataclass(frozen=True)
class Model:
    """At least one of `local` and `whole` is there. Only the local model says where."""

    vocabulary: Vocabulary
    local: LocalModel | None
    whole: WholeImageModel | None

    def respond(self, features: Features) -> Response:
        if self.local is None:
            assert self.whole is not None
            return Response(self.whole.scores(self.vocabulary, features, None))
        found = self.local.respond(features, Bases.of(as_pairs(self.vocabulary)))
        if self.whole is None:
            return found
        return found._replace(scores=self.whole.scores(self.vocabulary, features, found.scores))

    def state(self) -> dict[str, np.ndarray]:
        whole = {_WHOLE + k: v for k, v in self.whole.state().items()} if self.whole else {}
        return {**(self.local.state() if self.local else {}), **whole}

    @classmethod
    def restore(cls, vocabulary: Vocabulary, state: Mapping[str, np.ndarray]) -> Self:
        whole = {k.removeprefix(_WHOLE): v for k, v in state.items() if k.startswith(_WHOLE)}
        local = LocalModel.restore(state) if len(whole) < len(state) or not whole else None
        return cls(vocabulary, local, WholeImageModel.restore(whole) if whole else None)
