"""The pretrained models that a saved annotator was fitted on. It is useless on any others."""

from pathlib import Path

from ...annotators.features.backbone import Backbone
from ...annotators.features.cells import Extractor
from ...annotators.features.pretrained import Pretrained
from ...annotators.features.text_model import TextModel
from ...annotators.labeller import Labeller
from ...schemas.errors import DatasetFactoryError
from .job import extractors_of


def saved_extractors(
    labeller: Labeller, weights: str | Path | None, text_model: str | Path | None, device: str
) -> dict[str, Extractor]:
    """Only the user names local files: a name in the annotator's file is never read as a path."""
    recipe, backbone, text = labeller.recipe, None, None
    if recipe.backbone:
        backbone = Backbone(recipe.backbone, device=device, precision=recipe.precision)
        if weights:
            backbone = Backbone.find(recipe.backbone, weights, device, recipe.precision)
        _require(backbone, recipe.backbone, recipe.weights_sha256, "weights")
    elif labeller.kind.backbone:
        raise DatasetFactoryError(
            "This annotator was fitted on imported feature vectors, so it can't read images."
        )
    if recipe.text_model:
        text = TextModel(recipe.text_model, device=device, precision=recipe.precision)
        if text_model:
            text = TextModel.find(str(text_model), device, recipe.precision)
        _require(text, recipe.text_model, recipe.text_model_sha256, "text_model")
    return extractors_of(labeller.kind, backbone, text)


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
