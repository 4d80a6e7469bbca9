"""What the manifest and the card say of an annotator's config."""

from ..annotators.contract import Training
from ..annotators.fitted import FittedAnnotator
from ..schemas.answers import per_question
from ..schemas.errors import counted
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
    zero_shot: bool,
) -> Provenance:
    spec, model = fitted.spec, job.backbone or job.text_model
    libraries = ["scipy", "pillow", "torch", "timm"] if model else ["scipy"]
    if job.text_model:
        libraries.append("transformers")
    blank, unit = len(fitted.without_evidence), "attribute" if zero_shot else "possible answer"
    sentences = [
        _models(fitted),
        _answers(fitted, training, source, zero_shot),
        _other_inputs(fitted, training),
        f"It has no evidence on {counted(blank, unit)}, and leaves that unknown." if blank else "",
    ]
    return Provenance(
        kind="annotation",
        description=" ".join(filter(None, sentences)),
        command=command,
        parent=source,
        settings={
            **spec.model_dump(
                include={"backbone", "weights_sha256", "text_model", "text_model_sha256"}
            ),
            **spec.model_dump(include={"fine_tuned_view"}, exclude_none=True),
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
    text = f"Model-labelled by {spec.method} on {used} features."
    if fitted.tuned:
        questions = counted(len(fitted.tuned.shares(spec.vocabulary)), "question")
        text += f" For {questions} it is joined with a fine-tuned copy of {spec.backbone}."
    return text


def _answers(fitted: FittedAnnotator, training: Training, source: str, zero_shot: bool) -> str:
    """The labels that the model was given."""
    vocabulary, given = fitted.spec.vocabulary, training.labels
    taught = int((given.attributes >= 0).any(axis=0).sum())
    if not taught:
        return "It learned from no labels." if zero_shot else "It learned from no answers."
    if zero_shot:
        text = f"the labels of {taught:,} attributes that {source} gives to {len(given):,}"
        text += " train images"
        others = len(vocabulary.names) - taught
        text += f", and from none of the other {others:,}" if others else ""
    else:
        known = per_question(fitted.widened(given) >= 0, vocabulary)
        text = (
            f"{counted(int(known.sum()), 'answer')} that {source} gives to "
            f"{counted(len(given), 'train photo')}"
        )
    return f"It learned from {text}."


def _other_inputs(fitted: FittedAnnotator, training: Training) -> str:
    """All else that the model was given."""
    vocabulary, given, reads_text = fitted.spec.vocabulary, training.labels, fitted.spec.text_model
    described = vocabulary.subject or any(q.descriptions for q in vocabulary.questions)
    inputs = {
        "the names in the vocabulary": reads_text,
        "their descriptions": reads_text and described,
        "word vectors": training.vectors,
        "the colours that English colour names stand for": _knows_colours(fitted),
        "the places of the labels": len(given.locations.row),
        "keypoints": given.keypoints is not None,
        counted(len(training.unlabelled or ()), "unlabelled train photo"): training.unlabelled,
    }
    used = [text for text, is_used in inputs.items() if is_used]
    return f"It also had: {'; '.join(used)}." if used else ""


def _knows_colours(fitted: FittedAnnotator) -> bool:
    if not fitted.kind.descriptors:
        return False
    from ..annotators.features.colour import COLOUR, named_colour

    words = fitted.spec.vocabulary.adjectives
    return COLOUR in fitted.kind.descriptors and any(map(named_colour, words))
