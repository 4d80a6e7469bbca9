"""From a user's options to what a method is given: settings, models, attributes and words."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..annotators.bases import check_bases, lacking_bases
from ..annotators.contract import Annotator, Method, Settings
from ..annotators.features.backbone import Backbone
from ..annotators.features.text_model import TextModel
from ..annotators.registry import DEFAULT_TEXT_MODEL, method_name
from ..annotators.word_vectors import phrase_vectors
from ..schemas.errors import DatasetFactoryError, check_range, listing
from ..schemas.manifest import Manifest
from ..schemas.method_settings import parse_settings
from ..schemas.vocabulary import Vocabulary
from ..sources.alpha_clevr.design import KIND as RENDERED
from ..sources.alpha_clevr.design import OBJECTS_KIND as RENDERED_OBJECTS


def choose_settings(kind: type[Method], given: Mapping[str, Any]) -> Settings:
    """Check the user's settings against those that the method declares."""
    method, fields = method_name(kind), kind.Settings.model_fields
    if strays := [f"`{name}`" for name in given if name not in fields]:
        raise DatasetFactoryError(
            f"The method {method} doesn't take {listing(strays)}. Its settings are "
            f"{listing(fields, 30)}."
        )
    required = (name for name, field in fields.items() if field.is_required())
    if needed := [f"`{name}`" for name in required if name not in given]:
        raise DatasetFactoryError(f"The method {method} needs a value for {listing(needed)}.")
    return parse_settings(kind.Settings, given, method)


def choose_backbone(
    columns: Collection[str],
    kind: type[Annotator],
    name: str | Path | None,
    weights: str | Path | None,
    device: str,
    precision: str,
) -> Backbone | None:
    """None if the method reads no backbone, or the feature vectors among a dataset's `columns`."""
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


def is_rendered(manifest: Manifest) -> bool:
    """Whether `generate` made the images, so that they are no photos."""
    return manifest.source.kind in (RENDERED, RENDERED_OBJECTS)


def choose_text_model(
    rendered: bool,
    kind: type[Annotator],
    vocabulary: Vocabulary,
    name: str | Path,
    device: str,
    precision: str,
) -> TextModel | None:
    """`auto` takes the default model, except for `rendered` images whose labels cover all words."""
    if kind.text_model == "never":
        refuse_options(kind, text_model=name not in ("auto", "none"))
        return None
    if name == "none":
        if kind.text_model == "required":
            raise DatasetFactoryError(f"{method_name(kind)} can't do without a `text_model`.")
        return None
    if name == "auto":
        covered = vocabulary.seen and not lacking_bases(vocabulary, kind.seen_per_base)
        if kind.text_model == "optional" and rendered and covered:
            return None
        name = DEFAULT_TEXT_MODEL
    return TextModel.find(str(name), device, precision)


def check_fine_tuning(
    kind: type[Annotator], backbone: Backbone | None, fine_tune: bool, steps: int | None
) -> None:
    if steps is not None:
        if not fine_tune:
            raise DatasetFactoryError("`fine_tune_steps` needs `fine_tune=True`.")
        check_range(steps, 2, 1_000_000, "`fine_tune_steps`")
    if fine_tune and not (backbone and kind.supervised):
        raise DatasetFactoryError(
            "`fine_tune` needs a method that learns from photos through a backbone, and here "
            f"{method_name(kind)} doesn't. Leave out `fine_tune`."
        )


def refuse_options(kind: type[Method], **options: object) -> None:
    """Refuse those of these options that were given."""
    if given := [f"`{name}`" for name, value in options.items() if value]:
        raise DatasetFactoryError(f"The method {method_name(kind)} doesn't take {listing(given)}.")


def choose_attributes(kind: type[Annotator], source: Vocabulary, with_text: bool) -> Vocabulary:
    """The attributes to be labelled, if the seen ones give the method enough to learn from."""
    if not (source.seen or with_text):
        hint = ", or use a `text_model`" if kind.text_model != "never" else ""
        raise DatasetFactoryError(
            f"No attribute is seen, so there is nothing to learn from. Label some photos{hint}. If "
            "a dataset has labels already, choose them with `seen_groups` or `all_attributes=True`."
        )
    benchmark = any(a.group is not None for a in source.attributes)
    # A method that takes a text model copes with unseen words, and without one leaves them unknown.
    if not with_text and kind.synthesizes and (benchmark or kind.text_model == "never"):
        check_bases(source, kind.seen_per_base, method_name(kind))
    return kind.attributes_to_label(source, with_text)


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
