"""Finding what an annotator left in a dataset."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from ..schemas.errors import DatasetFactoryError, listing
from ..schemas.labels import Labels
from ..schemas.manifest import Manifest

ANNOTATOR_FILE = "annotator.safetensors"
RESPONSES_FILE = "responses.safetensors"


def scored_config(manifest: Manifest, config: str | None) -> str:
    """`config` if an annotator made it, or with None the only config that one did."""
    scored = [name for name, record in manifest.configs.items() if "scores" in record.columns]
    if config is None and len(scored) == 1:
        return scored[0]
    if config is not None and "scores" in manifest.config(config).columns:
        return config
    problem = "" if config is None else f"No annotator made config {config!r}. "
    raise DatasetFactoryError(
        f"{problem}Give `config` one of: {listing(scored, 30)}."
        if scored
        else "No annotator has labelled this dataset yet. Run `annotate` first."
    )


def scored_splits(manifest: Manifest, labels: Labels) -> list[str]:
    """The splits from which a config's figures come, and so its top images too."""
    present = list(dict.fromkeys(labels.split))
    return [split for split in manifest.source.scored_splits if split in present] or present


def scored_rows(manifest: Manifest, labels: Labels) -> np.ndarray:
    """The rows among which the report finds top images, and `annotate` keeps response maps."""
    return np.flatnonzero(np.isin(labels.split, scored_splits(manifest, labels)))


def usual_model(manifest: Manifest, config: str | None) -> str:
    """`scored_config`, but by default `factored` if the dataset has it."""
    return scored_config(
        manifest, config or ("factored" if "factored" in manifest.configs else None)
    )


def annotator_header(path: Path) -> tuple[str, dict[str, Any]]:
    """The key and the JSON of a saved annotator's one metadata entry. No method is imported."""
    try:
        with safe_open(path, "numpy") as file:
            ((key, text),) = (file.metadata() or {}).items()
        return key, dict(json.loads(text))
    except (SafetensorError, ValueError, TypeError, RecursionError) as error:
        raise DatasetFactoryError(f"{path} is not a whole annotator: {error}") from error
