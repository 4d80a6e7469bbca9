"""Attributes as phrases for a vision-language model, and those phrases' embeddings."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import log_expit, logsumexp

from ..schemas.vocabulary import Attribute, Vocabulary

#: The rival of an attribute that has no other.
NEUTRAL = "a photo."
#: A part is as likely there as not when its logit is this far below that of the likeliest part.
PRESENCE_GAP = 2.0


def plain_words(name: str) -> str:
    """A name such as `cell_size::Big` as the words that a caption would have."""
    return " ".join(re.sub(r"_|::", " ", name).lower().split())


def attribute_prompt(attribute: Attribute) -> str:
    """The phrase "a photo of ADJECTIVE PART.", or with the name of an attribute that is no pair."""
    name = f"{attribute.adjective} {attribute.part}" if attribute.compound else attribute.name
    return f"a photo of {plain_words(name)}."


def attribute_prompts(vocabulary: Vocabulary) -> list[str]:
    """Each attribute's phrase, and then the neutral one."""
    return [*map(attribute_prompt, vocabulary.attributes), NEUTRAL]


def rivals(vocabulary: Vocabulary) -> list[list[int]]:
    """Sets of columns that cover the vocabulary, the `one_of` groups first and then each part's
    other attributes. One that would be alone has the neutral prompt, column -1, beside it."""
    groups = vocabulary.one_of_columns
    grouped = {column for group in groups for column in group}
    others: dict[str | int | None, list[int]] = {}
    for column, attribute in enumerate(vocabulary.attributes):
        if column not in grouped:
            others.setdefault(attribute.part if attribute.compound else column, []).append(column)
    return [*groups, *(some if len(some) > 1 else [*some, -1] for some in others.values())]


def part_presence(
    vocabulary: Vocabulary, logits: np.ndarray, gap: float = PRESENCE_GAP
) -> np.ndarray:
    """(N, A): the log probability that an attribute's part is there, from `logits` (N, A)."""
    presence = np.zeros_like(logits)
    own = [np.array([a.part == part for a in vocabulary.attributes]) for part in vocabulary.parts]
    best = [logsumexp(logits[:, columns], axis=1, keepdims=True) for columns in own]
    likeliest = np.max(best, axis=0, initial=-np.inf)
    for columns, found in zip(own, best, strict=True):
        presence[:, columns] = log_expit(found - likeliest + gap)
    return presence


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
