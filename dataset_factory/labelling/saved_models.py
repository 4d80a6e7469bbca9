"""The pretrained models that a saved annotator was fitted on. It is useless on any others."""

from pathlib import Path

from ..annotators.features.backbone import Backbone
from ..annotators.features.cells import Extractor
from ..annotators.features.pretrained import Pretrained
from ..annotators.features.text_model import TextModel
from ..annotators.fitted import FittedAnnotator
from ..schemas.errors import DatasetFactoryError
from .job import extractors_of


def saved_extractors(
    fitted: FittedAnnotator, weights: str | Path | None, text_model: str | Path | None, device: str
) -> dict[str, Extractor]:
    """Only the user names local files: a name in the annotator's file is never read as a path."""
    spec, backbone, text = fitted.spec, None, None
    if spec.backbone:
        backbone = Backbone(spec.backbone, device=device, precision=spec.precision)
        if weights:
            backbone = Backbone.find(spec.backbone, weights, device, spec.precision)
        _require(backbone, spec.backbone, spec.weights_sha256, "weights")
    elif fitted.kind.backbone:
        raise DatasetFactoryError(
            "This annotator was fitted on imported feature vectors, so it can't read images."
        )
    if spec.text_model:
        text = TextModel(spec.text_model, device=device, precision=spec.precision)
        if text_model:
            text = TextModel.find(str(text_model), device, spec.precision)
        _require(text, spec.text_model, spec.text_model_sha256, "text_model")
    return extractors_of(fitted.kind, backbone, text)


def _require(found: Pretrained, name: str, digest: str | None, option: str) -> None:
    if digest not in (None, found.digest):
        raise DatasetFactoryError(
            f"This annotator was fitted on {name} with local weights of SHA-256 {digest}. "
            f"Give them as `{option}`."
        )
    if found.weights is None and found.name != name:
        raise DatasetFactoryError(
            f"This annotator was fitted on {name}, not {found.name}. Leave out `{option}`."
        )
