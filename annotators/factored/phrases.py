"""What the text model is asked about each attribute, and against what it is compared."""

import re
from collections.abc import Mapping
from itertools import chain

import numpy as np
from scipy.special import softmax

from ...schemas.questions import SEPARATOR, Question
from ...schemas.vocabulary import Attribute, Vocabulary
from ..features.colour import named_colour
from ..prompts import NEUTRAL, TextEmbeddings, attribute_prompt, plain_words

#: Phrases, each with its weight in a sum of their embeddings.
Wording = Mapping[str, float]

#: The weights, in a pair's prompt, of its phrase, its adjective and its part: where adjectives are
#: colours, which the text model sees well by themselves, and elsewhere.
COLOUR_WEIGHTS, OTHER_WEIGHTS = (0.6, 0.45, 0.4), (0.7, 0.3, 0.3)
#: From this share of colour names among them, all adjectives or options are taken for colours.
MOSTLY_COLOURS = 0.75
#: How much of an answer's prompt is its description, if it has one. The rest is its name.
DESCRIPTION_SHARE = 0.7
#: A question counts e times less as another's rival for each step of this size in their cosine.
RELATEDNESS = 0.04
#: The text model knows "black pawn" far better than "black-pawn". "t-shirt" keeps its hyphen.
_JOINING_HYPHEN = re.compile(r"(?<=\w\w)-(?=[^\W\d])")
#: The names of questions that say nothing about their options.
_EMPTY_TOPICS = ("category", "class", "label")


def phrases(vocabulary: Vocabulary) -> list[str]:
    """All that `directions` needs embedded."""
    nos = (a.description_of_no for a in vocabulary.attributes if a.description_of_no)
    asked = (phrase for wording in _wordings(vocabulary) for phrase in wording)
    return list(dict.fromkeys([*asked, *nos, *_plain_no(vocabulary)]))


def yes_or_no(vocabulary: Vocabulary) -> np.ndarray:
    """(A,): whether an attribute is there or not by itself, as "scarf" is.

    The others are the options of a `one_of` group, and pairs whose part has other adjectives.
    """
    alone = np.zeros(len(vocabulary.attributes), bool)
    for question in vocabulary.questions:
        for column in question.columns if question.kind != "one" else ():
            alone[column] = not _is_pair(vocabulary.attributes[column], question)
    return alone


def shared_words(vocabulary: Vocabulary) -> np.ndarray:
    """(W, A): which options have each word that is in some, but not all, of a question's options.

    With "black rook" and "white rook" among the options, a label of one teaches about the other.
    """
    found = []
    for question in vocabulary.questions:
        if any(_is_pair(vocabulary.attributes[c], question) for c in question.columns):
            continue
        words = [_JOINING_HYPHEN.sub(" ", plain_words(o)).lower().split() for o in question.options]
        for word in dict.fromkeys(chain(*words)):
            columns = [c for c, own in zip(question.columns, words, strict=False) if word in own]
            if 1 < len(columns) < len(question.columns):
                found.append(np.isin(np.arange(len(vocabulary.attributes)), columns))
    return np.array(found, np.float32).reshape(-1, len(vocabulary.attributes))


def directions(vocabulary: Vocabulary, text: TextEmbeddings) -> np.ndarray:
    """(A, D): an image's logit for each attribute is its embedding times these.

    A yes-or-no attribute points from its "no" to its "yes". Besides any description, the other
    yes-or-no attributes and the plain subject stand for its "no", the most related ones most. So
    "not blue" means black, red and so on.
    """
    found = np.stack([_embedded(wording, text) for wording in _wordings(vocabulary)])
    alone = np.flatnonzero(yes_or_no(vocabulary))
    yeses = np.r_[found[alone], [_embedded(_plain_no(vocabulary), text)]]
    unit = yeses / np.linalg.norm(yeses, axis=1, keepdims=True)
    for number, column in enumerate(alone):
        cosines = np.where(np.arange(len(unit)) == number, -np.inf, unit @ unit[number])
        no = softmax(cosines / RELATEDNESS) @ yeses
        if description := vocabulary.attributes[column].description_of_no:
            no += DESCRIPTION_SHARE * (text.of([description])[0] - no)
        found[column] -= no
    return (text.scale * found).astype(np.float32)


def _embedded(wording: Wording, text: TextEmbeddings) -> np.ndarray:
    return np.array(list(wording.values()), np.float32) @ text.of(wording)


def _plain_no(vocabulary: Vocabulary) -> Wording:
    return _even(NEUTRAL, vocabulary.subject or NEUTRAL)


def _is_pair(attribute: Attribute, question: Question) -> bool:
    """Whether it is one of a part's adjectives, like "red wing", and no option like `size::big`."""
    option = attribute.name == f"{attribute.part}{SEPARATOR}{attribute.adjective}"
    return attribute.compound and question.kind != "yes_no" and not option


def _wordings(vocabulary: Vocabulary) -> list[Wording]:
    found: dict[int, Wording] = {}
    coloured_pairs = _are_colours(vocabulary.adjectives)
    for question in vocabulary.questions:
        names = [question.name] if question.kind == "yes_no" else question.options
        topic = "" if question.kind == "yes_no" else plain_words(question.name)
        for column, name in zip(question.columns, names, strict=True):
            attribute = vocabulary.attributes[column]
            if _is_pair(attribute, question):
                wording = _of_pair(attribute, coloured_pairs)
            else:
                wording = _of_answer(plain_words(name), topic, _are_colours(names), vocabulary)
            found[column] = _with_description(wording, attribute.description)
    return [found[column] for column in sorted(found)]


def _of_pair(pair: Attribute, colours: bool) -> Wording:
    adjective = _as_colour(plain_words(str(pair.adjective)), colours)
    asked = attribute_prompt(pair), adjective, plain_words(str(pair.part))
    return dict(zip(asked, COLOUR_WEIGHTS if colours else OTHER_WEIGHTS, strict=True))


def _of_answer(answer: str, topic: str, colours: bool, vocabulary: Vocabulary) -> Wording:
    """For the option "round" of "neckline": "round neckline", and that after the subject."""
    answer = _JOINING_HYPHEN.sub(" ", answer)
    named = answer if topic in answer or topic in _EMPTY_TOPICS else f"{answer} {topic}"
    alone = _as_colour(answer, True) if colours else named
    return _even(
        alone, f"{vocabulary.subject}, {named}" if vocabulary.subject else f"a photo of {named}."
    )


def _with_description(wording: Wording, description: str | None) -> Wording:
    if not description:
        return wording
    found = {phrase: (1 - DESCRIPTION_SHARE) * weight for phrase, weight in wording.items()}
    return {**found, description: found.get(description, 0) + DESCRIPTION_SHARE}


def _even(*asked: str) -> Wording:
    return {phrase: asked.count(phrase) / len(asked) for phrase in asked}


def _are_colours(words: tuple[str, ...] | list[str]) -> bool:
    return sum(named_colour(word) is not None for word in words) >= MOSTLY_COLOURS * len(words)


def _as_colour(word: str, colour: bool) -> str:
    """By itself, "orange" or "olive" is as likely the fruit."""
    return f"{word} color" if colour else word
