"""`noise`: a config with wrong training labels."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..annotators.noise import Corrupter, check_rate
from ..folder import Editor
from ..pages.editing import edit
from ..schemas.errors import DatasetFactoryError, check_seed
from ..schemas.manifest import DEFAULT, Provenance
from ..schemas.versions import versions


@dataclass(frozen=True)
class NoiseResult:
    config: str
    walr: float
    realised_walr: float | None
    seed: int


def noise(path: str | Path, walr: float, seed: int = 0) -> NoiseResult:
    """Add the config `walr-RATE`, or `walr-RATE-seed-N` for a seed other than 0.

    A share `walr` of the positive `train` labels goes to other attributes. The test splits keep
    the files of `default`. A config that exists already is left as it is.
    """
    walr = check_rate(walr)
    check_seed(seed)
    rate = np.format_float_positional(walr, trim="-")
    name = f"walr-{rate}-seed-{seed}" if seed else f"walr-{rate}"
    with edit(path) as editor:
        if name not in editor.manifest.configs:
            _add(editor, name, rate, seed)
        provenance = editor.manifest.configs[name].provenance
        if provenance.kind != "noise":
            raise DatasetFactoryError(f"The name {name!r} is taken by an annotator's labels.")
    return NoiseResult(name, walr, provenance.realised_walr, seed)


def _add(editor: Editor, name: str, rate: str, seed: int) -> None:
    parent = editor.manifest.config(DEFAULT)
    if "train" not in parent.splits:
        raise DatasetFactoryError("Noise goes into training labels, and there is no train split.")
    corrupter = Corrupter(float(rate), seed)
    provenance = Provenance(
        kind="noise",
        description=(
            f"The labels of default, in which each positive label of a train image went to "
            f"another attribute with probability {rate}. Test labels are clean."
        ),
        command=("noise", "DIR", "--walr", rate, "--seed", str(seed)),
        parent=DEFAULT,
        settings={"walr": corrupter.rate},
        seed=seed,
        versions=versions(),
    )
    config = editor.add_config(
        name,
        editor.relabelled(DEFAULT, corrupter, ["train"], keep=parent.columns),
        provenance,
        attributes=parent.attributes,
        seen_attributes=parent.seen_attributes,
        shared=parent.splits,
    )
    provenance = provenance.replace(realised_walr=corrupter.realised)
    editor.put_config(name, config.replace(provenance=provenance))
