"""A manifest's facts and measurements as tables of text, for the card and the report alike."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ..schemas.manifest import DEFAULT, SPLITS, Config, Manifest
from .sweep_bands import MEASURES, sweep_bands

MISSING = "–"
WALR = (
    "WALR is the wrong attribute label rate. Each positive label of a train image is, with that "
    "probability, given as another attribute, drawn uniformly from the rest. Its location stays, "
    "and test labels stay clean. The realised WALR is the share that was in fact changed. This "
    "definition is dataset-factory's assumption about the ZSLA paper's noise."
)
_GZSL = {
    "zsl": "ZSL",
    "seen": "S",
    "unseen": "U",
    "harmonic": "H",
    "calibrated_harmonic": "H, calibrated",
    "ausuc": "AUSUC",
}
_QUALITY = {"mauroc": "mAUROC", "map50": "mAP@50", "mla": "mLA", "f1": "F1"}


class Table(NamedTuple):
    title: str
    note: str
    header: list[str]
    rows: list[list[str]]


def figure(value: object, digits: int = 3, half_width: object = None) -> str:
    if not isinstance(value, int | float):
        return MISSING
    spread = f" ± {half_width:.{digits}f}" if isinstance(half_width, int | float) else ""
    return f"{value:,.{digits}f}{spread}"


def command(config: Config) -> str:
    """The shell line that remakes a config, if one does."""
    words = [" ".join(word.splitlines()) for word in config.provenance.command]
    return shlex.join(["dataset-factory", *words]) if words else ""


def row_count(manifest: Manifest) -> int:
    return max((sum(config.rows.values()) for config in manifest.configs.values()), default=0)


def lacks_photos(config: Config) -> bool:
    """Whether the rows only name their photos, so that `join` can add them."""
    return "file_name" in config.columns and not {"image", "features"} & set(config.columns)


def result(config: Config, evaluator: str) -> Mapping[str, Any]:
    return config.results.get(evaluator, {})


def sweep_runs(manifest: Manifest) -> list[Mapping[str, Any]]:
    default = manifest.configs.get(DEFAULT)
    return list(result(default, "sweep").get("runs", ())) if default else []


def config_table(manifest: Manifest) -> Table:
    splits = [s for s in SPLITS if any(s in c.splits for c in manifest.configs.values())]
    rows = [
        [
            *(name, c.provenance.kind, c.provenance.parent or MISSING),
            *(str(len(c.attributes)), str(len(c.seen_attributes))),
            *(figure(c.rows.get(split), 0) for split in splits),
            figure(c.provenance.realised_walr),
        ]
        for name, c in manifest.configs.items()
    ]
    header = ["config", "labels", "from", "attributes", "seen", *splits, "realised WALR"]
    return Table("Configs", "", header, rows)


def quality_tables(manifest: Manifest) -> list[Table]:
    """How good the labels are: measured, estimated and audited."""
    tables = [
        Table(
            "Measured label quality",
            "Against the source labels, on test images. mAUROC measures ranking, mAP@50 the top "
            "50 images, mLA localisation and F1 the binary labels. Each runs from 0 to 1.",
            ["config", "attributes", "scored", *_QUALITY.values()],
            list(_measured(manifest)),
        ),
        Table(
            "Estimated quality of novel labels",
            "An estimate, not a measurement: it comes from seen attributes that were held out "
            "as if they were novel, and needs no labels of novel attributes.",
            ["config", "held out", *_QUALITY.values(), "standard error of mAUROC"],
            [
                [
                    name,
                    figure(found.get("attributes"), 0),
                    *_quality(found),
                    figure(found.get("mauroc_error")),
                ]
                for name, found in _having(manifest, "estimate")
            ],
        ),
        Table(
            "Label audit",
            "The share of wrong train labels, as estimated from out-of-fold predictions.",
            ["config", "estimated wrong-label rate", "realised WALR"],
            [
                [
                    name,
                    figure(found.get("estimated_rate")),
                    figure(manifest.configs[name].provenance.realised_walr),
                ]
                for name, found in _having(manifest, "audit")
            ],
        ),
    ]
    return [without_empty_columns(table) for table in tables if table.rows]


def evaluator_tables(manifest: Manifest) -> list[Table]:
    """What zero-shot classifiers reach with each config's attributes."""
    tables = [
        Table(
            "Generalised zero-shot learning",
            "Mean per-class accuracy in percent. ZSL chooses among unseen classes; S (seen) and "
            "U (unseen) among all, and H is their harmonic mean. ± is a 95% interval over seeds.",
            ["config", "method", *_GZSL.values()],
            list(_by_method(manifest, "gzsl", list(_GZSL))),
        ),
        Table(
            "Zero-shot forest",
            "Mean per-class accuracy among unseen classes, in percent.",
            ["config", "method", "ZSL"],
            list(_by_method(manifest, "forest", ["zsl"])),
        ),
    ]
    return [without_empty_columns(table) for table in tables if table.rows]


def sweep_table(manifest: Manifest) -> Table | None:
    bands = sweep_bands(sweep_runs(manifest))
    rows = [
        [
            *(method, f"{walr:g}", str(max((b.runs for b in found.values()), default=0))),
            *(
                figure(b.mean, 1 if key == "harmonic" else 3, b.half_width)
                if (b := found.get(key))
                else MISSING
                for key in MEASURES
            ),
        ]
        for (method, walr), found in bands.items()
    ]
    table = Table(
        "Robustness to wrong labels",
        "Each annotator was trained at each WALR and scored on novel attributes. H is the GZSL "
        "harmonic mean with its labels, in percent. Bands and ± are 95% intervals over noise "
        "seeds.",
        ["method", "WALR", "runs", *MEASURES.values()],
        rows,
    )
    return without_empty_columns(table) if rows else None


def _having(manifest: Manifest, evaluator: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
    for name, config in manifest.configs.items():
        if found := result(config, evaluator):
            yield name, found


def _quality(scores: Mapping[str, Any]) -> list[str]:
    return [figure(scores.get(key)) for key in _QUALITY]


def _measured(manifest: Manifest) -> Iterator[list[str]]:
    for name, found in _having(manifest, "attributes"):
        for kind in ("seen", "novel"):
            if isinstance(scores := found.get(kind), dict) and scores.get("attributes"):
                yield [name, kind, figure(scores["attributes"], 0), *_quality(scores)]


def _by_method(manifest: Manifest, evaluator: str, keys: list[str]) -> Iterator[list[str]]:
    for name, found in _having(manifest, evaluator):
        for method, scores in found.items():
            if isinstance(scores, dict):
                spread = scores.get("intervals") or {}
                yield [name, method, *(figure(scores.get(k), 1, spread.get(k)) for k in keys)]


def without_empty_columns(table: Table) -> Table:
    kept = [i for i in range(len(table.header)) if any(row[i] != MISSING for row in table.rows)]
    return table._replace(
        header=[table.header[i] for i in kept], rows=[[row[i] for i in kept] for row in table.rows]
    )
