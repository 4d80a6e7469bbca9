"""The dataset card."""

from typing import TYPE_CHECKING

import yaml

from ..schemas.columns import card_features

if TYPE_CHECKING:
    from ..folder import Folder


def render_card(folder: "Folder", previous: str) -> str:
    """The card of a dataset. `previous` is the card that it replaces."""
    manifest = folder.manifest
    header = {
        "configs": [
            {
                "config_name": name,
                "data_files": [
                    {"split": split, "path": [file.path for file in files]}
                    for split, files in config.splits.items()
                ],
            }
            for name, config in manifest.configs.items()
        ],
        "dataset_info": [
            {"config_name": name, "features": card_features(config.columns, manifest.class_names)}
            for name, config in manifest.configs.items()
        ],
    }
    return f"---\n{yaml.safe_dump(header, sort_keys=False)}---\n"
