"""Finding a saved annotator, and the pretrained models that it was fitted on and needs."""

from dataclasses import replace
from pathlib import Path

from ..annotators.features.backbone import Backbone
from ..annotators.features.cells import Extractor
from ..annotators.features.pretrained import Pretrained
from ..annotators.features.text_model import TextModel
from ..annotators.fitted import FittedAnnotator
from ..folder import Folder
from ..folder.annotated import ANNOTATOR_FILE, scored_config
from ..hub.access import open_dataset
from ..schemas.errors import DatasetFactoryError


def annotator_file(path: str | Path | Folder, config: str | None) -> Path:
    """The file itself, or that of a config in a dataset folder or on the Hub."""
    if not isinstance(path, Folder):
        if (file := Path(path).expanduser()).is_file():
            return file
        if file.suffix == ".safetensors":
            raise DatasetFactoryError(f"The annotator {file} does not exist.")
    folder = path if isinstance(path, Folder) else open_dataset(path)
    saved = [name for name, own in folder.manifest.configs.items() if ANNOTATOR_FILE in own.extras]
    if config is None and len(saved) == 1:
        config = saved[0]  # imported and simulated scores come with no annotator
    config = scored_config(folder.manifest, config)
    extras = folder.manifest.config(config).extras
    if ANNOTATOR_FILE not in extras:
        raise DatasetFactoryError(f"Config {config!r} has no annotator that can label images.")
    return folder.path(extras[ANNOTATOR_FILE])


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
        backbone = replace(backbone, shortcuts=spec.shortcuts and backbone.shortcuts)
    elif fitted.kind.backbone:
        raise DatasetFactoryError(
            "This annotator was fitted on imported feature vectors, so it can't read images."
        )
    if spec.text_model:
        text = TextModel(spec.text_model, device=device, precision=spec.precision)
        if text_model:
            text = TextModel.find(str(text_model), device, spec.precision)
        _require(text, spec.text_model, spec.text_model_sha256, "text_model")
        shortcuts = spec.shortcuts and text.shortcuts
        text = replace(text, enlarged=spec.text_model_enlarged, shortcuts=shortcuts)
    return fitted.extractors(backbone, text)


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
