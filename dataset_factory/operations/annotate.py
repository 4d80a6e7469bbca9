"""`annotate`: a config whose labels an annotator made."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import JsonValue

from ..annotators.contract import Simulator
from ..annotators.features.devices import check_device, cluster_device
from ..annotators.fitted import FittedAnnotator
from ..annotators.own_methods import remember
from ..annotators.registry import DEFAULT_METHOD, method_class, method_name
from ..annotators.responses import top_responses
from ..folder import Folder, FolderLike
from ..folder.annotated import ANNOTATOR_FILE, RESPONSES_FILE, scored_rows
from ..folder.held_out import held_out_extra
from ..labelling.choices import choose_settings, refuse_options
from ..labelling.job import Annotation, as_labels
from ..labelling.provenance import fitted_provenance
from ..labelling.simulation import simulate
from ..labelling.storing import config_name, store_annotation
from ..parallel.progress import bar, note
from ..schemas.accuracy import Accuracy
from ..schemas.errors import listing
from ..schemas.labels import Labels
from ..schemas.manifest import DEFAULT
from ..schemas.remake import Command, remake_command
from ..schemas.result import Result, lines, text_table
from .accuracy import accuracy
from .checking.cross_fitting import learned_from_sample


@dataclass(frozen=True)
class AnnotateResult(Result):
    """Of the `attributes`, `seen` may have had labels to learn from and `synthesized` had none.

    `accuracy` says how right the answers are, if the model answers what isn't given. `estimate` is
    what a method of your own says of itself, or else `no_estimate` says why there is none. No
    training image had the seen attributes in `without_positives`. Those in `without_evidence` are
    -1 on every row.
    """

    config: str
    method: str
    rows: int
    attributes: int
    seen: int
    synthesized: int
    backbone: str | None = None
    text_model: str | None = None
    labelled_images: int = 0
    estimate: dict[str, JsonValue] | None = None
    no_estimate: str | None = None
    without_positives: list[str] = field(default_factory=list)
    without_evidence: list[str] = field(default_factory=list)
    accuracy: Accuracy | None = None

    def describe(self) -> str:
        header = ["config", "method", "backbone", "text_model", "rows", "attributes", "seen"]
        header += ["synthesized", "labelled_images"]
        row = [getattr(self, column) for column in header]
        return lines(
            text_table([column.replace("_", " ") for column in header], [row]),
            self.accuracy and f"\n{self.accuracy.sentence}\n{self.accuracy.advice}",
        )


def annotate(
    path: FolderLike,
    method: str | type = DEFAULT_METHOD,
    *,
    source: str = DEFAULT,
    name: str | None = None,
    backbone: str | Path | None = None,
    weights: str | Path | None = None,
    text_model: str | Path = "auto",
    seen_groups: Iterable[int] | None = None,
    all_attributes: bool = False,
    vectors: str | Path | None = None,
    device: str = "auto",
    precision: str = "auto",
    ray: str | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    **more_settings: Any,
) -> AnnotateResult:
    """Learn from the seen attributes' train labels, if any, and label every row of the dataset.

    Args:
        path: The dataset folder.
        method: A method's name, a "package.module:Class", or a subclass of `Annotator`.
        source: The config to learn from.
        name: The new config, by default named after the method.
        backbone: A timm model, Hub id or weights file, by default the method's.
        weights: The backbone's weights, as a safetensors file.
        text_model: A SigLIP's Hub id or folder, "none", or "auto" for SigLIP 2 where it can help.
        seen_groups: Learn from these groups of attributes, and not from the config's seen ones.
        all_attributes: Also learn from the labels of the attributes that can't be synthesized.
        vectors: A word2vec or GloVe file, for methods that start from word vectors.
        device: Where features are extracted: "auto", "cpu", "cuda", "cuda:N" or "mps".
        precision: The number format in which they are extracted.
        ray: The address of a Ray cluster on which to extract them, or "local".
        seed: The same seed gives the same labels on the same machine and thread count.
        settings: The method's own settings.
        **more_settings: The same as keywords, such as `locations=False` or `epochs=20`.

    Command (Label):
        dataset-factory annotate DIR
        locations (bool): Train on the labels' locations.
        keypoints (bool): Train on all keypoints (factored).
        unimodal (float): The weight of zsla's uni-modal term. 0 turns it off.
        schedule (str): "auto" stops when validation stops improving. "paper" runs the authors'.
        epochs (int): Train the detectors for this long.
        steps (int): Train zsla's intersection for this long.
        eta (float): The mean of the noise (score-noise).
        per_attribute (bool): Give each attribute its own mean (score-noise).

    Example:
        >>> result = dataset_factory.annotate("birds", "zsla", source="walr-0.3", epochs=20)
        >>> dataset_factory.evaluate_attributes("birds", result.config).novel.mauroc
    """
    folder, kind = Folder.open(path), method_class(method)
    folder.manifest.require_fresh([source], results=False)
    keywords = {key: value for key, value in more_settings.items() if value is not None}
    chosen = choose_settings(kind, {"seed": seed, **keywords, **(settings or {})})
    groups = None if seen_groups is None else sorted(set(seen_groups))
    config = config_name(folder, name, method_name(kind), source)
    command = partial(
        remake_command,
        annotate,
        "DIR",
        method=method_name(kind),
        source=source,
        name=config,
        seen_groups=groups,
        all_attributes=all_attributes,
        vectors=vectors and Path(vectors),
        precision=precision,
        seed=chosen.seed,
        settings=chosen.model_dump(mode="json", exclude_defaults=True, exclude={"seed"}),
        more_settings={},
    )
    if issubclass(kind, Simulator):
        refuse_options(
            kind,
            backbone=backbone,
            weights=weights,
            text_model=text_model not in ("auto", "none"),
            seen_groups=groups,
            all_attributes=all_attributes,
            vectors=vectors,
            ray=ray,
            locations=not chosen.locations,
            keypoints=not chosen.keypoints,
        )
        words = command(backbone=None, weights=None, text_model=None)
        labels, provenance = simulate(folder, kind, chosen, source, words)
        seen, count = folder.manifest.config(source).seen_attributes, len(labels.names)
        store_annotation(folder, config, labels, provenance, seen, learned_from_sample(folder))
        reason = "The scores are simulated."
        return AnnotateResult(
            config, method_name(kind), len(labels), count, count, 0, no_estimate=reason
        )
    job = Annotation.prepare(
        folder.manifest,
        kind,
        source=source,
        backbone=backbone,
        weights=weights,
        text_model=text_model,
        seen_groups=groups,
        all_attributes=all_attributes,
        vectors=vectors,
        device=cluster_device(device) if ray else check_device(device),
        precision=precision,
        settings=dict(chosen),
    )
    return _fit_and_store(folder, job, source, config, command(**_model_options(job)), ray)


def _model_options(job: Annotation) -> dict[str, str | Path | None]:
    """The options that name a job's pretrained models, whatever the defaults may become."""
    backbone, text = job.backbone, job.text_model
    without = "none" if job.kind.text_model == "optional" else None
    return {
        "backbone": backbone.name if backbone else None,
        "weights": backbone.weights if backbone else None,
        "text_model": (text.weights or text.name) if text else without,
    }


def _fit_and_store(
    folder: Folder,
    job: Annotation,
    source: str,
    config: str,
    command: Command,
    ray: str | None,
) -> AnnotateResult:
    labels, vocabulary = folder.labels(source), job.spec.vocabulary
    empty = job.without_positives(labels) if job.kind.supervised else []
    if empty and job.text_model is None:
        note(f"No training image has these seen attributes: {listing(empty, 40)}.")
    features = job.features(folder, ray)
    training, every = job.training(labels, features), features.of(labels.ids)
    labeller = FittedAnnotator(job.spec, job.kind).fit(training, bar)
    if blank := list(labeller.without_evidence):
        note(f"There is no evidence on these attributes, so they stay unknown: {listing(blank)}.")
    prediction = labeller.predict(every, bar)
    extras = {ANNOTATOR_FILE: labeller.to_bytes()}
    top = scored_rows(folder.manifest, labels)
    if responses := top_responses(
        labeller, every.take(top), labels.ids[top], prediction.scores[top]
    ):
        extras[RESPONSES_FILE] = responses
    if not len(training.labels):
        train = labels.split == "train"
        extras |= held_out_extra(labels.ids[train], prediction.scores[train])
    elif training.validation.any():
        held_out = training.labels.ids[training.validation]
        extras |= held_out_extra(held_out, labeller.validation_scores(training))
    predicted = as_labels(prediction, vocabulary.names, labels)
    provenance = fitted_provenance(job, labeller, training, source, command)
    remember(job.kind, extras[ANNOTATOR_FILE])

    def refit(fewer: Labels, rows: np.ndarray) -> Labels:
        guesses = job.fit(fewer, features).predict(features.of(fewer.ids[rows]))
        return as_labels(guesses, vocabulary.names, fewer.take(rows))

    if job.kind.supervised:
        extras |= learned_from_sample(folder, refit if source == DEFAULT else None)
    store_annotation(folder, config, predicted, provenance, vocabulary.seen, extras)
    measured = accuracy(folder.root, config)
    return AnnotateResult(
        config=config,
        method=job.spec.method,
        rows=len(labels),
        attributes=len(vocabulary.names),
        seen=len(vocabulary.seen),
        synthesized=len(vocabulary.names) - len(vocabulary.seen),
        backbone=labeller.spec.backbone,
        text_model=labeller.spec.text_model,
        labelled_images=len(training.labels),
        estimate=labeller.estimate,
        no_estimate=labeller.no_estimate,
        without_positives=empty,
        without_evidence=blank,
        accuracy=measured if any(q.unchecked for q in measured.questions.values()) else None,
    )
