"""What the manifest and the card say of an annotator's config."""

import json
from typing import Any

from ...annotators.contract import Settings, Training
from ...annotators.labeller import Labeller
from ...schemas.manifest import Provenance
from ...schemas.versions import versions
from .job import Annotation


def fitted_provenance(
    job: Annotation, labeller: Labeller, training: Training, source: str, command: tuple[str, ...]
) -> Provenance:
    recipe, model = labeller.recipe, job.backbone or job.text_model
    libraries = ["scipy", "pillow", "torch", "timm"] if model else ["scipy"]
    if job.text_model:
        libraries.append("transformers")
    return Provenance(
        kind="annotation",
        description=f"{_models(labeller)} {_supervision(labeller, training, source)}",
        command=command,
        parent=source,
        settings={
            **recipe.model_dump(
                exclude={"format_version", "vocabulary", "at_most_one", "pairs_only", "settings"}
            ),
            **recipe.settings.model_dump(mode="json", exclude={"seed"}),
            "method": recipe.method,
            "precision": model.dtype if model else None,
            "labelled_images": len(training.labels),
            "chosen": labeller.annotator.chosen,
            "without_evidence": list(labeller.without_evidence),
            "no_estimate": labeller.no_estimate,
        },
        seed=recipe.settings.seed,
        versions=versions(*libraries),
    )


def settings_as_words(settings: Settings) -> dict[str, Any]:
    """Those that differ from their defaults, besides the seed, as `--set` takes them."""
    changed = settings.model_dump(mode="json", exclude_defaults=True, exclude={"seed"})
    return {k: v if isinstance(v, str) else json.dumps(v) for k, v in changed.items()}


def _models(labeller: Labeller) -> str:
    recipe = labeller.recipe
    used = " and ".join(filter(None, [recipe.backbone, recipe.text_model])) or "imported"
    return f"Model-labelled by {recipe.method} on {used} features."


def _supervision(labeller: Labeller, training: Training, source: str) -> str:
    taught = int((training.labels.attributes >= 0).any(axis=0).sum())
    blank = len(labeller.without_evidence)
    others = len(labeller.recipe.vocabulary.names) - taught
    text = "It learned from no labels, only from the attributes' names."
    if taught:
        text = (
            f"It learned from the labels of {taught:,} attributes that {source} gives to "
            f"{len(training.labels):,} train images"
        ) + (f", and from none of the other {others:,}." if others else ".")
    return text + (f" {blank:,} on which it has no evidence are left unknown." if blank else "")
