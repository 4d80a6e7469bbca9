"""`noise`: a config with wrong training labels."""

from dataclasses import dataclass

import numpy as np

from ..annotators.noise import KINDS, Corrupter, check_rate
from ..editing import edit
from ..folder import Editor, FolderLike
from ..schemas.errors import DatasetFactoryError, check_choice, check_seed
from ..schemas.manifest import DEFAULT, Provenance
from ..schemas.remake import remake_command
from ..schemas.result import Result, text_table
from ..schemas.versions import versions


@dataclass(frozen=True)
class NoiseResult(Result):
    """`realised_walr` is the share of the positive `train` labels that were in fact hit."""

    config: str
    walr: float
    realised_walr: float | None
    seed: int
    kind: str = "uniform"

    def describe(self) -> str:
        row = [self.config, self.walr, self.realised_walr]
        return text_table(["config", "WALR", "realised"], [row])


def noise(path: FolderLike, walr: float, seed: int = 0, kind: str = "uniform") -> NoiseResult:
    """Add a config with wrong training labels.

    It is a copy of `default`, called `walr-RATE`. A kind other than uniform and a seed other than 0
    are added to the name. Test labels stay right. If the config exists, it is made again only when
    it is stale.

    Args:
        path: The dataset folder.
        walr: The chance that a positive `train` label is hit, from 0 to 1.
        seed: Chooses which labels are hit, and how.
        kind: "uniform" gives the label to any other attribute, and "similar" to one that
            resembles it. "missing" drops it, and "spurious" adds a false label beside it.

    Command (Measure):
        dataset-factory noise DIR --walr RATE

    Example:
        >>> noise("alpha", 0.3, kind="similar").config
        'walr-0.3-similar'
    """
    walr = check_rate(walr)
    check_seed(seed)
    check_choice(kind, KINDS, "kind of noise")
    name = f"walr-{np.format_float_positional(walr, trim='-')}"
    if kind != "uniform":
        name += f"-{kind}"
    if seed:
        name += f"-seed-{seed}"
    with edit(path) as editor:
        found = editor.manifest.configs.get(name)
        if found is None or (
            found.provenance.kind == "noise" and name in editor.manifest.stale_configs
        ):
            _add(editor, name, walr, seed, kind)
        provenance = editor.manifest.configs[name].provenance
        if provenance.kind != "noise":
            raise DatasetFactoryError(f"The name {name!r} is taken by other labels.")
    return NoiseResult(name, walr, provenance.realised_walr, seed, kind)


def _add(editor: Editor, name: str, walr: float, seed: int, kind: str) -> None:
    parent = editor.manifest.config(DEFAULT)
    if "train" not in parent.splits:
        raise DatasetFactoryError("Noise goes into training labels, and there is no train split.")
    corrupter = Corrupter(walr, seed, kind, editor.manifest.vocabulary_of(DEFAULT))
    provenance = Provenance(
        kind="noise",
        description=(
            f"The labels of default with {kind} noise: with probability {walr:g}, a positive "
            f"label of a train image {KINDS[kind]}. Test labels are clean."
        ),
        command=remake_command(noise, "DIR", walr=walr, seed=seed, kind=kind),
        parent=DEFAULT,
        settings={"walr": walr} if kind == "uniform" else {"walr": walr, "kind": kind},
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
