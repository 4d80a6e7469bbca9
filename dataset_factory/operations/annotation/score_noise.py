"""`annotate --method score-noise`: scores simulated from the true labels."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...annotators.baselines.score_noise import noise_levels, noisy_scores
from ...folder import Folder
from ...pages.editing import edit
from ...schemas.errors import check_range, check_seed
from ...schemas.manifest import DEFAULT, Provenance
from ...schemas.versions import versions
from .storing import ScoredConfig, add_annotation, annotate_command, config_name

METHOD = "score-noise"
#: Far past the point at which the scores are uniform.
MOST_ETA = 1000


def score_noise(
    path: str | Path,
    *,
    eta: float,
    per_attribute: bool = False,
    source: str = DEFAULT,
    name: str | None = None,
    seed: int = 0,
) -> ScoredConfig:
    """Add a config whose scores are the labels of `source` with noise of mean `eta`.

    With `per_attribute`, each attribute's mean is drawn from an exponential with mean `eta`.
    """
    check_range(eta, 0, MOST_ETA, "--eta")
    check_seed(seed)
    folder, rng = Folder.open(path), np.random.default_rng(seed)
    config, true = config_name(folder, name, METHOD, source), folder.labels(source)
    levels = noise_levels(len(true.names), eta, per_attribute, rng)
    scores = noisy_scores(true.attributes, levels, rng)
    attributes = np.where(true.attributes < 0, -1, scores > 0.5).astype(np.int8)
    locations = true.locations.where(attributes[true.locations.row, true.locations.attribute] == 1)
    labels = replace(true, attributes=attributes, locations=locations, scores=scores, peaks=None)
    spread = "on average over the attributes" if per_attribute else "for every attribute"
    options = ["--eta", str(eta), *["--per-attribute"] * per_attribute, "--seed", str(seed)]
    provenance = Provenance(
        kind="annotation",
        description=(
            f"Simulated from the true labels of {source}, test labels included: no model looked at "
            f"an image. Each score is its label moved by exponential noise of mean {eta:g} "
            f"{spread}, modulo 1. A label is 1 where its score is above 0.5."
        ),
        command=annotate_command(source, config, "--method", METHOD, *options),
        parent=source,
        settings={"method": METHOD, "simulated": True, "eta": eta, "per_attribute": per_attribute},
        seed=seed,
        versions=versions(),
    )
    with edit(path) as editor:
        seen = folder.manifest.config(source).seen_attributes
        add_annotation(editor, folder, config, labels, provenance, seen)
    return ScoredConfig(config, METHOD, len(labels.names), len(labels))
