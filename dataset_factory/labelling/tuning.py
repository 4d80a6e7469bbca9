"""Fine-tuning for `annotate` and `Labeller`: what the network may learn from, and when it pays."""

from dataclasses import replace

import numpy as np

from ..annotators.features.cells import BACKBONE, Features
from ..annotators.features.extraction import DatasetFeatures, Photos
from ..annotators.fine_tuning.targets import FEWEST_EXAMPLES, Targets
from ..annotators.fitted import FittedAnnotator
from ..annotators.registry import DEFAULT_BACKBONE
from ..evaluation.arrays import unit_rows
from ..parallel.progress import note
from ..schemas.answers import per_question
from ..schemas.labels import Labels
from .job import Annotation

#: With fewer labelled photos, the held-out fifth of them can't judge a network.
FEWEST_PHOTOS = 40
#: The most held-out photos, and the most typical ones, on which the network is judged.
MOST_HELD_OUT, MOST_TYPICAL = 400, 160
#: The default number of steps: one for each so many labelled photos, within these bounds.
PHOTOS_PER_STEP, FEWEST_STEPS, MOST_STEPS = 2, 300, 5000
#: Fine-tuning is advised where two photos' features have this mean cosine. It is 0.96 for blood
#: cells, where it pays, and under 0.6 for clothes, shoes and birds.
ALIKE = 0.8
ADVICE = (
    "Fine-tuning would probably pay, since the pretrained backbone hardly tells these photos "
    "apart. `annotate --fine-tune` takes some minutes on a CPU."
)


def fine_tune_backbone(
    job: Annotation,
    fitted: FittedAnnotator,
    labels: Labels,
    photos: Photos,
    found: DatasetFeatures,
) -> None:
    """Add a fine-tuned backbone to what `job.fit` made of the same labels, if that helps."""
    from ..annotators.fine_tuning.fitting import Lesson, fine_tune

    assert job.backbone is not None
    training, vocabulary = job.training(labels, found), fitted.spec.vocabulary
    given, held_out = training.labels, training.validation
    wide = fitted.widened(given)
    wide[:, np.isnan(fitted.thresholds) | fitted.corrected] = -1
    targets = Targets.of(vocabulary, wide[~held_out])
    if len(given) < FEWEST_PHOTOS or not len(targets.columns):
        note(
            f"Nothing is fine-tuned. That takes {FEWEST_PHOTOS} labelled train photos, and a "
            f"question with {FEWEST_EXAMPLES} or more of each of two answers. {len(given):,} are "
            "labelled."
        )
        return
    rng = np.random.default_rng(job.spec.settings.seed)
    held_out = np.isin(
        np.arange(len(given)), rng.permutation(held_out.nonzero()[0])[:MOST_HELD_OUT]
    )
    typical = rng.permutation(labels.ids[job.reachable(labels)])[:MOST_TYPICAL].tolist()
    at_random = np.array(fitted.annotator.vocabulary.names)[~fitted.annotator.hand_picked]
    lesson = Lesson(
        targets,
        given.ids.tolist(),
        targets.labels(wide),
        ~np.isin(vocabulary.names, at_random)[targets.columns],
        held_out,
        fitted.validation_scores(replace(training, validation=held_out)),
        typical,
        fitted.predict(found.of(typical)).scores,
        _look_alike(fitted, training.features),
    )
    usual = min(max(len(given) // PHOTOS_PER_STEP, FEWEST_STEPS), MOST_STEPS)
    steps = job.fine_tune_steps or usual
    if tuned := fine_tune(job.backbone, photos, lesson, steps, job.spec.settings.seed):
        fitted.add(tuned)
    else:
        note("Fine-tuning didn't help on the held-out photos, so the model goes without it.")


def features_for(
    job: Annotation,
    fitted: FittedAnnotator,
    photos: Photos,
    found: DatasetFeatures,
    ids: np.ndarray,
) -> Features:
    """All that `fitted` reads of these photos: what was `found` for its method, and its logits."""
    logits = photos.only(ids).features(fitted.tuned_extractors(job.backbone))
    return Features({**found.of(ids).cells, **logits.of(ids).cells})


def would_pay(
    job: Annotation, fitted: FittedAnnotator, labels: Labels, found: DatasetFeatures
) -> bool:
    """Whether to advise fine-tuning: the backbone hardly tells these photos apart, there are
    enough labels, and the method gets more than one held-out answer in twenty wrong."""
    training = job.training(labels, found)
    if len(training.labels) < 2 * FEWEST_PHOTOS or not _look_alike(fitted, training.features):
        return False
    given = fitted.widened(training.labels.take(training.validation))
    wrong = (given >= 0) & (fitted.decide(fitted.validation_scores(training)) != given)
    mistakes, answers = (per_question(x, fitted.spec.vocabulary).sum() for x in (wrong, given >= 0))
    return bool(mistakes > answers / 20)


def _look_alike(fitted: FittedAnnotator, features: Features) -> bool:
    """Whether the backbone is the default one, and hardly tells these photos apart."""
    if fitted.spec.backbone != DEFAULT_BACKBONE:
        return False
    directions = unit_rows(features.thinned(100)[BACKBONE].means())
    return bool(np.square(directions.mean(axis=0)).sum() >= ALIKE)
