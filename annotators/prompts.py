"""Attributes as phrases for a vision-language model, and those phrases' embeddings."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from ..schemas.vocabulary import Attribute


def plain_words(name: str) -> str:
    """A name such as `cell_size::Big` as the words that a caption would have."""
    return " ".join(re.sub(r"_|::", " ", name).lower().split())


def attribute_prompt(attribute: Attribute) -> str:
    """The phrase "a photo of ADJECTIVE PART.", or with the name of an attribute that is no pair."""
    name = f"{attribute.adjective} {attribute.part}" if attribute.compound else attribute.name
    return f"a photo of {plain_words(name)}."


@dataclass(frozen=True)
class TextEmbeddings:
    """Unit vectors by phrase. An image's logit for a phrase is `scale` × their cosine + `bias`.

    Example:
        >>> logits = text.scale * features.embeddings @ text.of(prompts).T + text.bias
    """

    vectors: Mapping[str, np.ndarray]
    scale: float
    bias: float

    def of(self, phrases: Iterable[str]) -> np.ndarray:
        """(phrases, D) float32."""
        return np.array([self.vectors[phrase] for phrase in phrases], np.float32)
