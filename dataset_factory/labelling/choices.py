"""From a user's options to what a method is given: settings, models, attributes and words."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from ..annotators.bases import check_bases, lacking_bases
from ..annotators.contract import Annotator, Settings
from ..annotators.features.backbone import Backbone
from ..annotators.features.text_model import TextModel
from ..annotators.registry import DEFAULT_TEXT_MODEL, method_name
from ..annotators.word_vectors import phrase_vectors
from ..schemas.errors import DatasetFactoryError, listing
from ..schemas.manifest import DEFAULT, Manifest
from ..schemas.record import explain
from ..schemas.vocabulary import Vocabulary


def choose_settings(kind: type[Annotator], given: Mapping[str, Any]) -> Settings:
    """Text that a field refuses is read as JSON, so that `--set` can give lists and null."""
    method, fields = method_name(kind), kind.Settings.model_fields
    if strays := [f"`{name}`" for name in given if name not in fields]:
        raise DatasetFactoryError(
            f"The method {method} doesn't take {listing(strays)}. Its settings are "
            f"{listing(fields, 30)}."
        )
    required = (name for name, field in fields.items() if field.is_required())
    if needed := [f"`{name}`" for name in required if name not in given]:
        raise DatasetFactoryError(f"The method {method} needs a value for {listing(needed)}.")
    try:
        return kind.Settings(**given)
    except ValidationError as error:
        refused = {str(found["loc"][0]) for found in error.errors() if found["loc"]}
        with suppress(ValueError, TypeError, KeyError):
            parsed = {name: json.loads(given[name]) for name in refused}
            return kind.Settings(**{**given, **parsed})
        raise DatasetFactoryError(f"Invalid setting of {method}: {explain(error)}.") from error


def choose_backbone(
    manifest: Manifest,
    kind: type[Annotator],
    name: str | Path | None,
    weights: str | Path | None,
    device: str,
    precision: str,
) -> Backbone | None:
    """None if the method reads no backbone, or the dataset's own feature vectors."""
    columns = manifest.config(DEFAULT).columns
    if kind.pooled and "features" in columns and not (name or weights):
        return None
    if "features" in columns and "image" not in columns and not kind.pooled:
        raise DatasetFactoryError(
            f"{method_name(kind)} needs images, and this dataset has feature vectors only. "
            'Give `method="linear"`.'
        )
    if kind.backbone is None:
        refuse_options(kind, backbone=name, weights=weights)
        return None
    return Backbone.find(str(name or kind.backbone), weights, device, precision)


def choose_text_model(
    manifest: Manifest,
    kind: type[Annotator],
    vocabulary: Vocabulary,
    name: str | Path,
    device: str,
    precision: str,
) -> TextModel | None:
    """`auto` takes the default model, except for rendered images whose labels cover every word."""
    if kind.text_model == "never":
        refuse_options(kind, text_model=name not in ("auto", "none"))
        return None
    if name == "none":
        if kind.text_model == "required":
            raise DatasetFactoryError(f"{method_name(kind)} can't do without a `text_model`.")
        return None
    if name == "auto":
        rendered = manifest.source.shareable_images
        covered = vocabulary.seen and not lacking_bases(vocabulary, kind.seen_per_base)
        if kind.text_model == "optional" and rendered and covered:
            return None
        name = DEFAULT_TEXT_MODEL
    return TextModel.find(str(name), device, precision)


def refuse_options(kind: type[Annotator], **options: object) -> None:
    """Refuse those of these options that were given."""
    if given := [f"`{name}`" for name, value in options.items() if value]:
        raise DatasetFactoryError(f"The method {method_name(kind)} doesn't take {listing(given)}.")


def choose_attributes(kind: type[Annotator], source: Vocabulary, with_text: bool) -> Vocabulary:
    """The attributes to be labelled: the seen ones, and those that the method can get besides.

    A text model can get any. But where the pairs come in groups, as in CUB, they alone are the
    benchmark's novel attributes.
    """
    if not (source.seen or with_text):
        hint = ", or use a `text_model`" if kind.text_model != "never" else ""
        raise DatasetFactoryError(
            "No attribute is seen, so there is nothing to learn from. Choose some with "
            f"`seen_groups`, or train detectors directly with `all_attributes=True`{hint}."
        )
    benchmark = any(a.group is not None for a in source.attributes)
    # A method that takes a text model copes with unseen words, and without one leaves them unknown.
    if not with_text and kind.synthesizes and (benchmark or kind.text_model == "never"):
        check_bases(source, kind.seen_per_base, method_name(kind))
    by_name = with_text and not kind.pairs_only
    in_one_of = {name for group in source.one_of for name in group}
    return source.select(
        a.name
        for a in source.attributes
        if a.seen
        or (a.compound and kind.synthesizes)
        or (by_name and (a.name in in_one_of or not benchmark))
    )


def choose_vectors(
    kind: type[Annotator], vocabulary: Vocabulary, path: str | Path | None
) -> dict[str, np.ndarray] | None:
    if not kind.needs_vectors:
        refuse_options(kind, vectors=path)
        return None
    if path is None:
        raise DatasetFactoryError(
            f"{method_name(kind)} starts from word vectors. Give a word2vec or GloVe file as "
            "`vectors`."
        )
    words = [*vocabulary.adjectives, *vocabulary.parts]
    return dict(zip(words, phrase_vectors(path, words), strict=True))
