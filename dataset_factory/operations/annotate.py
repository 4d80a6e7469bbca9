"""`annotate`: a config whose labels an annotator made."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import JsonValue

from ..annotators.contract import Progress, Simulator, silent
from ..annotators.features.cells import Features
from ..annotators.features.devices import check_device, cluster_device
from ..annotators.fitted import FittedAnnotator
from ..annotators.own_methods import remember
from ..annotators.registry import DEFAULT_METHOD, method_class, method_name
from ..annotators.responses import top_responses
from ..folder import Folder, FolderLike
from ..folder.annotated import ANNOTATOR_FILE, RESPONSES_FILE, scored_rows
from ..folder.features import dataset_photos
from ..folder.held_out import held_out_extra
from ..labelling import tuning
from ..labelling.choices import choose_settings, refuse_options
from ..labelling.job import Annotation, as_labels
from ..labelling.provenance import fitted_provenance
from ..labelling.simulation import simulate
from ..labelling.storing import config_name, store_annotation
from ..parallel.progress import bar, note
from ..schemas.accuracy import Accuracy
from ..schemas.errors import counted, listing
from ..schemas.labels import Labels
from ..schemas.manifest import DEFAULT
from ..schemas.remake import Command, remake_command
from ..schemas.result import Result, lines
from .accuracy import accuracy
from .checking.cross_fitting import learned_from_sample


@dataclass(frozen=True)
class AnnotateResult(Result):
    """Of the `attributes`, `seen` may have had labels to learn from and `synthesized` had none.

    `accuracy` says how right the answers are, if the model answers what isn't given. `estimate` is
    what a method of your own says of itself, or else `no_estimate` says why there is none. No
    training image had the seen attributes in `without_positives`. Those in `without_evidence` are
    -1 on every row. `fine_tuned` has the fine-tuned backbone's share in each question in which it
    has any, and `fine_tuned_on` says what that sees of a photo.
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
    questions: int = 0
    zero_shot: bool = False
    fine_tuned: dict[str, float] = field(default_factory=dict)
    fine_tuned_on: str | None = None
    advice: str | None = None
    unit: str = "photo"

    def describe(self) -> str:
        used = " and ".join(filter(None, [self.backbone, self.text_model]))
        asked = counted(self.questions, "question")
        if (self.zero_shot and self.synthesized) or not self.questions:
            asked = f"{self.attributes:,} attributes ({self.synthesized:,} without labels)"
        shares = (f"{question} {share:.0%}" for question, share in self.fine_tuned.items())
        return lines(
            f"Config {self.config!r} has a model's answers to {asked} for "
            f"{counted(self.rows, self.unit)}.",
            (
                used
                and f"The model is {self.method} on {used}. It learned from "
                f"{counted(self.labelled_images, f'labelled {self.unit}')}."
            )
            or None,
            self.fine_tuned_on
            and f"The backbone was fine-tuned on {self.fine_tuned_on}. Its share in the answers: "
            f"{listing(shares, 30)}.",
            self.advice,
            self.accuracy and f"\n{self.accuracy.sentence}\n{self.accuracy.advice}",
        )


def annotate(
    path: FolderLike,
    method: str | type = DEFAULT_METHOD,
    *,
    source: str = DEFAULT,
    name: str | None = None,
    fine_tune: bool = False,
    fine_tune_steps: int | None = None,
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
    """Let a model answer every question for every photo.

    It learns from the train photos' answers, if there are any, and adds its own as a new config.
    In a zero-shot dataset it learns only from the seen attributes.

    Args:
        path: The dataset folder.
        method: A method's name, a "package.module:Class", or a subclass of `Annotator`.
        source: The config to learn from.
        name: The new config, by default named after the method.
        fine_tune: Also train the backbone. It takes minutes, pays on photos that are far from the
            web's, and goes on where it was stopped.
        fine_tune_steps: For this many steps of 16 photos. By default it goes by the labels.
        backbone: A timm model, Hub id or weights file, by default the method's.
        weights: The backbone's weights, as a safetensors file.
        text_model: A SigLIP's Hub id or folder, "none", or "auto" for SigLIP 2 where it can help.
        seen_groups: Learn from these groups of attributes, and not from the config's seen ones.
        all_attributes: Also learn from the labels of the attributes that can't be synthesized.
        vectors: A word2vec or GloVe file, for methods that start from word vectors.
        device: Where the networks run: "auto", "cpu", "cuda", "cuda:N" or "mps".
        precision: The number format in which they run.
        ray: The address of a Ray cluster on which to extract features, or "local".
        seed: The same seed gives the same labels on the same machine and thread count.
        settings: The method's own settings.
        **more_settings: The same as keywords, such as `locations=False` or `epochs=20`.

    Command (Label):
        dataset-factory annotate DIR
        locations (bool): Train on the labels' locations.
        keypoints (bool): Train on all keypoints, besides the labels' own locations.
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
        fine_tune=fine_tune,
        fine_tune_steps=fine_tune_steps,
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
            fine_tune=fine_tune or fine_tune_steps,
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
        fine_tune=fine_tune,
        fine_tune_steps=fine_tune_steps,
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
    made = _fit_and_store(folder, job, source, config, command(**_models(job)), ray)
    measured = accuracy(folder.root, config) if DEFAULT in folder.manifest.configs else Accuracy()
    unchecked = any(question.unchecked for question in measured.questions.values())
    return replace(made, accuracy=measured) if unchecked else made


def _models(job: Annotation) -> dict[str, str | Path | None]:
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
    if (empty := job.without_positives(labels)) and job.text_model is None:
        note(f"No train photo has these answers: {listing(empty, 40)}.")
    features = job.features(folder, ray)
    photos = dataset_photos(folder, ray) if job.fine_tune else None

    def fit(given: Labels, ids: np.ndarray, progress: Progress) -> tuple[FittedAnnotator, Features]:
        """A model that learned from `given`, and what it reads of the photos `ids`."""
        model = job.fit(given, features, progress)
        if photos is None:
            return model, features.of(ids)
        tuning.fine_tune_backbone(job, model, given, photos, features)
        return model, tuning.features_for(job, model, photos, features, ids)

    def refit(fewer: Labels, rows: np.ndarray) -> Labels:
        model, read = fit(fewer, fewer.ids[rows], silent)
        return as_labels(model.predict(read), vocabulary.names, fewer.take(rows))

    fitted, every = fit(labels, labels.ids, bar)
    if blank := list(fitted.without_evidence):
        note(f"There is no evidence on these answers, so they stay unknown: {listing(blank)}.")
    training, tuned = job.training(labels, features), fitted.tuned
    prediction = fitted.predict(every, bar)
    extras = {ANNOTATOR_FILE: fitted.to_bytes()}
    top = scored_rows(folder.manifest, labels)
    if responses := top_responses(fitted, every.take(top), labels.ids[top], prediction.scores[top]):
        extras[RESPONSES_FILE] = responses
    if not len(training.labels):
        train = labels.split == "train"
        extras |= held_out_extra(labels.ids[train], prediction.scores[train])
    elif training.validation.any():
        held_out = training.labels.ids[training.validation]
        extras |= held_out_extra(held_out, fitted.validation_scores(training))
    predicted = as_labels(prediction, vocabulary.names, labels)
    provenance = fitted_provenance(
        job, fitted, training, source, command, folder.manifest.zero_shot
    )
    remember(job.kind, extras[ANNOTATOR_FILE])
    if job.kind.supervised:
        extras |= learned_from_sample(folder, refit if source == DEFAULT else None)
    store_annotation(folder, config, predicted, provenance, vocabulary.seen, extras)
    advised = not job.fine_tune and tuning.would_pay(job, fitted, labels, features)
    return AnnotateResult(
        config=config,
        method=job.spec.method,
        rows=len(labels),
        attributes=len(vocabulary.names),
        seen=len(vocabulary.seen),
        synthesized=len(vocabulary.names) - len(vocabulary.seen),
        backbone=fitted.spec.backbone,
        text_model=fitted.spec.text_model,
        labelled_images=len(training.labels),
        estimate=fitted.estimate,
        no_estimate=fitted.no_estimate,
        without_positives=empty,
        without_evidence=blank,
        questions=len(vocabulary.questions),
        zero_shot=folder.manifest.zero_shot,
        fine_tuned=tuned.shares(vocabulary) if tuned else {},
        fine_tuned_on=str(tuned.view) if tuned else None,
        advice=tuning.ADVICE if advised else None,
        unit=folder.manifest.unit,
    )
