"""What the manifest and the card say of an annotator's config."""

from ..annotators.contract import Training
from ..annotators.fitted import FittedAnnotator
from ..schemas.manifest import Provenance
from ..schemas.remake import Command
from ..schemas.versions import versions
from .job import Annotation


def fitted_provenance(
    job: Annotation,
    fitted: FittedAnnotator,
    training: Training,
    source: str,
    command: Command,
) -> Provenance:
    spec, model = fitted.spec, job.backbone or job.text_model
    libraries = ["scipy", "pillow", "torch", "timm"] if model else ["scipy"]
    if job.text_model:
        libraries.append("transformers")
    return Provenance(
        kind="annotation",
        description=f"{_models(fitted)} {_supervision(fitted, training, source)}",
        command=command,
        parent=source,
        settings={
            **spec.model_dump(
                include={"backbone", "weights_sha256", "text_model", "text_model_sha256"}
            ),
            **spec.settings.model_dump(mode="json", exclude={"seed"}),
            "method": spec.method,
            "precision": model.dtype if model else None,
            "labelled_images": len(training.labels),
            "chosen": fitted.annotator.chosen,
            "without_evidence": list(fitted.without_evidence),
        },
        seed=spec.settings.seed,
        versions=versions(*libraries),
    )


def _models(fitted: FittedAnnotator) -> str:
    spec = fitted.spec
    used = " and ".join(filter(None, [spec.backbone, spec.text_model])) or "imported"
    return f"Model-labelled by {spec.method} on {used} features."


def _supervision(fitted: FittedAnnotator, training: Training, source: str) -> str:
    taught = int((training.labels.attributes >= 0).any(axis=0).sum())
    blank = len(fitted.without_evidence)
    others = len(fitted.spec.vocabulary.names) - taught
    text = "It learned from no labels, only from the attributes' names."
    if taught:
        text = (
            f"It learned from the labels of {taught:,} attributes that {source} gives to "
            f"{len(training.labels):,} train images"
        ) + (f", and from none of the other {others:,}." if others else ".")
    return text + (f" {blank:,} on which it has no evidence are left unknown." if blank else "")
