"""`export xlsa`: the two files that GZSL code reads."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..evaluation.arrays import unit_signatures
from ..folder import Folder, FolderLike
from ..hub.access import open_dataset
from ..measuring.class_signatures import attribute_signatures, check_signatures
from ..measuring.gzsl_inputs import (
    Attributes,
    attribute_names,
    image_features,
    with_classes,
)
from ..schemas.errors import DatasetFactoryError
from ..schemas.files import refuse_existing, require_writable, write_atomically
from ..schemas.manifest import DEFAULT
from ..schemas.result import Result, text_table
from ..sources.xlsa.files import FEATURES_FILE, SPLITS_FILE, Xlsa, xlsa_files


@dataclass(frozen=True)
class XlsaExport(Result):
    files: list[str]
    rows: int
    classes: int
    attributes: int
    features: str

    def describe(self) -> str:
        row = [Path(self.files[0]).parent, self.rows, self.classes, self.attributes, self.features]
        return text_table(["folder", "images", "classes", "attributes", "features"], [row])


def export_xlsa(
    path: FolderLike,
    out: str | Path,
    config: str = DEFAULT,
    *,
    attributes: Attributes = "all",
    backbone: str | Path | None = None,
    weights: str | Path | None = None,
    device: str = "auto",
    overwrite: bool = False,
) -> XlsaExport:
    """Write the two MAT files that GZSL code reads.

    res101.mat holds the image features. att_splits.mat holds the splits and the config's class
    matrix.

    Args:
        path: A dataset folder or a Hub id.
        out: The folder to write into. The files have their customary names whatever the backbone.
        config: The config whose class matrix and labels are written.
        attributes: The attributes to use: "all", "seen", "novel", "compound", a file of names, or
            names.
        backbone: The timm model or Hub id whose features are used. By default imported features, or
            else DINOv2-small.
        weights: The backbone's weights as a .safetensors file.
        device: Where networks run: "auto", "cpu", "cuda", "cuda:N" or "mps".
        overwrite: Replace files that exist.

    Command (Share):
        dataset-factory export xlsa DIR OUT

    Example:
        >>> export_xlsa("cub", "out", "zsla", backbone="resnet101.tv_in1k")
    """
    out = Path(out).expanduser()
    if out.exists() and not out.is_dir():
        raise DatasetFactoryError(f"{out} is a file. Give a folder.")
    for file in (out / FEATURES_FILE, out / SPLITS_FILE):
        refuse_existing(file, overwrite)
    require_writable(out)
    folder = open_dataset(path)
    folder.manifest.require_fresh([config], results=False)
    labels = folder.labels(config).select(attribute_names(folder, config, attributes))
    labels = with_classes(labels)
    matrix = attribute_signatures(folder, config, labels.names)
    check_signatures(folder, matrix, np.unique(labels.label))
    features, source, _ = image_features(folder, labels.ids, backbone, weights, device)
    validates = np.array([record.detector == "validation" for record in folder.manifest.classes])
    data = Xlsa(
        ids=labels.ids,
        files=_file_names(folder, labels.ids),
        features=features,
        label=labels.label,
        split=labels.split,
        validation=validates[labels.label] & (labels.split == "train"),
        attributes=labels.attributes,
        matrix=matrix,
        class_names=folder.manifest.class_names,
        attribute_names=labels.names,
    ).take(np.ones(len(labels), bool))
    seen = np.unique(data.label[data.split == "train"])
    files = xlsa_files(data, unit_signatures(data.matrix, seen))
    out.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        write_atomically(out / name, content)
    paths = [str(out / name) for name in files]
    return XlsaExport(paths, len(labels), len(data.class_names), len(labels.names), source)


def _file_names(folder: Folder, ids: np.ndarray) -> np.ndarray | None:
    if "file_name" not in folder.manifest.config(DEFAULT).columns:
        return None
    names: dict[str, str] = {}
    for _, table in folder.batches(DEFAULT, ["id", "file_name"]):
        names.update(zip(table["id"].to_pylist(), table["file_name"].to_pylist(), strict=True))
    return np.array([names[key] for key in ids], object)
