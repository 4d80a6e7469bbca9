"""The dataset card: the YAML that `datasets` and the Hub read, and the text that people read."""

from typing import Any

from ..folder import Folder
from ..folder.answer_column import stored_schema
from ..schemas.columns import card_features
from ..schemas.manifest import Config, Manifest
from .card_sections import sections
from .card_text import OwnText

_TAGS = ("attributes", "dataset-factory")
_ZERO_SHOT_TAG, _ZERO_SHOT_TASK = "zero-shot-learning", "zero-shot-image-classification"
_SIZES = ("n<1K", "1K<n<10K", "10K<n<100K", "100K<n<1M", "1M<n<10M", "10M<n<100M", "100M<n<1B")


def render_card(folder: Folder, previous: str) -> str:
    """The card of a dataset, with whatever the user wrote in `previous`, which it replaces."""
    return write_card(folder.manifest, OwnText.of(previous))


def write_card(manifest: Manifest, own: OwnText, repo: str | None = None) -> str:
    """The card around the user's own text. `repo` is the Hub id that its examples use."""
    return own.card(_header(manifest, own.header), sections(manifest, repo))


def _header(manifest: Manifest, own: dict[str, Any]) -> dict[str, Any]:
    tags = own.get("tags") or []
    tags = tags if isinstance(tags, list) else [tags]
    tasks, ours = ["image-classification"], list(_TAGS)
    if manifest.zero_shot:
        tasks, ours = [_ZERO_SHOT_TASK, *tasks], [_ZERO_SHOT_TAG, *ours]
    digits = len(str(manifest.row_count))
    return {
        "pretty_name": manifest.source.title,
        "task_categories": tasks,
        **({"license": manifest.license} if manifest.license else {}),
        **own,
        "tags": [*tags, *(tag for tag in ours if tag not in tags)],
        "size_categories": [_SIZES[min(max(digits - 3, 0), len(_SIZES) - 1)]],
        "configs": [_files(name, config) for name, config in manifest.configs.items()],
        "dataset_info": [_info(name, manifest) for name in manifest.configs],
    }


def _files(name: str, config: Config) -> dict[str, Any]:
    return {
        "config_name": name,
        "data_files": [
            {"split": split, "path": [file.path for file in files]}
            for split, files in config.splits.items()
        ],
    }


def _info(name: str, manifest: Manifest) -> dict[str, Any]:
    config = manifest.configs[name]
    sizes = {split: sum(file.size for file in files) for split, files in config.splits.items()}
    return {
        "config_name": name,
        "features": card_features(stored_schema(manifest, name), manifest.class_names),
        "splits": [
            {"name": split, "num_bytes": sizes[split], "num_examples": rows}
            for split, rows in config.rows.items()
        ],
        "download_size": sum(sizes.values()),
    }
