"""A manifest's facts and measurements as tables of text, for the card and the report alike."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ..annotators.noise import KINDS
from ..evaluation.summary import bounded_text, interval_text
from ..folder.stored_results import StoredResult, stored_results
from ..schemas.manifest import DEFAULT, SPLITS, Config, Manifest
from ..schemas.metrics import GZSL_FIGURES, quality_order
from .sweep_bands import MEASURES, sweep_bands

MISSING = "–"
WALR = (
    "WALR is the wrong attribute label rate: the chance that a positive label of a train image is "
    "hit by noise. The realised WALR is the share that was in fact hit. Locations stay, and test "
    "labels stay clean. "
    + " ".join(f"Under {kind} noise, such a label {effect}." for kind, effect in KINDS.items())
    + " Uniform noise is dataset-factory's assumption about the ZSLA paper's."
)
CURVES = (
    "Each curve follows one method, as a mean over its seeds, while more and more is taken off the "
    "scores of the seen classes. The dot is the table's S and U, and the area under the curve is "
    "its AUSUC."
)
_PROTOCOLS = (
    "The 95% intervals are over the seeds and the images that were tested, or where those are not "
    "counted, over the seeds alone. Under the strict protocol no tested image went into a "
    "signature made from scores or labels. Under the paper's they did, which flatters."
)
_GZSL = (
    "Mean per-class accuracy in percent. ZSL chooses among the unseen classes. S (on seen classes) "
    "and U (on unseen ones) choose among all, and H is their harmonic mean, which is high only if "
    "both are. Calibrated H is H once the method's liking for seen classes is offset, by an amount "
    "chosen on training classes. AUSUC is the area under the curve of S against U over all offsets."
)
_MADE_BY = {
    "source": "given",
    "noise": "given, with noise",
    "annotation": "a model's",
    "imported": "imported",
    "fill": "given, and a model's in the gaps",
}
_STALE = "A stale result was measured on labels that have changed since."
_SETUP = ("method", "signatures", "attributes", "features", "protocol", "seeds", "options")


class Figure(str):
    """A number as it is shown. It keeps its exact `value` and interval for CSV."""

    value: float
    half_width: float | None = None
    interval: Sequence[float] | None = None


class Table(NamedTuple):
    """The first `naming` columns together say which row is which, such as config and method."""

    title: str
    note: str
    header: list[str]
    rows: list[list[str]]
    naming: int = 1


def figure(value: object, digits: int = 3, half_width: object = None) -> str:
    """With one digit, it is in percent."""
    if not isinstance(value, int | float):
        return MISSING
    half = half_width if isinstance(half_width, int | float) else None
    text = f"{value:,.{digits}f}"
    if half is not None:
        text = interval_text(value, half, digits, 100 if digits == 1 else 1)
    shown = Figure(text)
    shown.value, shown.half_width = value, half
    return shown


def bounded(value: object, interval: Sequence[float] | None) -> str:
    """A figure from 0 to 1, with the two ends of its interval if it has one."""
    if not isinstance(value, int | float):
        return MISSING
    shown = Figure(bounded_text(value, interval))
    shown.value, shown.interval = value, interval
    return shown


def lacks_photos(config: Config) -> bool:
    """Whether the rows only name their photos, so that `join` can add them."""
    has = set(config.columns)
    return bool({"file_name", "photo"} & has) and not {"image", "features"} & has


def result(config: Config, evaluator: str) -> Mapping[str, Any]:
    return config.results.get(evaluator, {})


def curves(config: Config) -> dict[str, dict[str, Any]]:
    """The seen-unseen curves of a config's GZSL results by their legends, for `curves_png`."""
    found = [entry for entry in stored_results(config, "gzsl") if entry.figures.get("curve")]
    varying = [name for name in _SETUP[1:] if len({e.setup.get(name) for e in found}) > 1]
    drawn = {}
    for _, setup, figures in found:
        words = [setup.get("method", ""), *(f"{n} {setup[n]}" for n in varying if setup.get(n))]
        curve = {**figures["curve"], "point": (figures.get("unseen"), figures.get("seen"))}
        if "setup" not in figures and figures.get("seeds", 1) > 1:  # Format 1 kept one curve.
            words.append("first seed only")
            del curve["point"]
        elif figures.get("ausuc") is not None:
            words.append(f"AUSUC {figures['ausuc']:.1f}")
        drawn[", ".join(words)] = curve
    return drawn


def sweep_runs(manifest: Manifest) -> list[Mapping[str, Any]]:
    default = manifest.configs.get(DEFAULT)
    return list(result(default, "sweep").get("runs", ())) if default else []


def config_table(manifest: Manifest) -> Table:
    splits = [s for s in SPLITS if any(s in c.splits for c in manifest.configs.values())]
    stale = manifest.stale_configs
    rows = [
        [
            *(name, _MADE_BY[c.provenance.kind] + (" (stale)" if name in stale else "")),
            c.provenance.parent or MISSING,
            *(str(len(c.attributes)), str(len(c.seen_attributes))) * manifest.zero_shot,
            *(figure(c.rows.get(split), 0) for split in splits),
            figure(c.provenance.realised_walr),
        ]
        for name, c in manifest.configs.items()
    ]
    widths = ("attributes", "seen") * manifest.zero_shot
    header = ["config", "labels", "from", *widths, *splits, "realised WALR"]
    return without_empty_columns(Table("Configs", "", header, rows))


def evaluator_tables(manifest: Manifest) -> list[Table]:
    """What zero-shot classifiers reach with each config's attributes."""
    forest = "Mean per-class accuracy among unseen classes, in percent."
    return with_states(
        [
            _by_method(manifest, "gzsl", "Generalised zero-shot learning", _GZSL, GZSL_FIGURES),
            _by_method(manifest, "forest", "Zero-shot forest", forest, {"zsl": "ZSL"}),
        ]
    )


def sweep_table(manifest: Manifest) -> Table | None:
    if not (bands := sweep_bands(runs := sweep_runs(manifest))):
        return None
    keys = [*quality_order(runs), "harmonic"]
    rows = [
        [
            *(kind, method, f"{walr:g}", str(max((b.runs for b in found.values()), default=0))),
            *(
                figure(b.mean, 1 if key == "harmonic" else 3, b.half_width)
                if (b := found.get(key))
                else MISSING
                for key in keys
            ),
        ]
        for (kind, method, walr), found in bands.items()
    ]
    note = (
        "Each annotator was trained at each WALR, the chance that a positive train label is hit by "
        "noise, and scored on novel attributes. H is the GZSL harmonic mean of seen and unseen "
        "accuracy with its signatures, in percent. Bands and ± are 95% intervals over noise seeds, "
        "all on the same test images."
    )
    if setup := result(manifest.config(DEFAULT), "sweep").get("setup"):
        note += f" Setup: {'; '.join(f'{name}: {text}' for name, text in setup.items())}."
    header = ["noise", "method", "WALR", "runs", *(MEASURES[key] for key in keys)]
    if "sweep" in manifest.stale_results(DEFAULT):
        note += f" It is stale. {_STALE}"
    return without_empty_columns(Table("Robustness to wrong labels", note, header, rows, naming=3))


def without_empty_columns(table: Table) -> Table:
    kept = [i for i in range(len(table.header)) if any(row[i] != MISSING for row in table.rows)]
    return table._replace(
        header=[table.header[i] for i in kept], rows=[[row[i] for i in kept] for row in table.rows]
    )


def with_states(tables: Iterable[Table]) -> list[Table]:
    """The tables that have rows. Each row ends in a cell that says whether it is stale."""
    return [
        without_empty_columns(
            table._replace(
                header=[*table.header, "state"],
                note=f"{table.note} {_STALE}"
                if any(row[-1] != MISSING for row in table.rows)
                else table.note,
            )
        )
        for table in tables
        if table.rows
    ]


def state_of(manifest: Manifest, config: str, evaluator: str, key: str | None = None) -> str:
    stale = manifest.stale_results(config).get(evaluator, [])
    return "stale" if (stale if key is None else key in stale) else MISSING


def _by_method(
    manifest: Manifest, evaluator: str, title: str, note: str, titles: Mapping[str, str]
) -> Table:
    def row(config: str, entry: StoredResult) -> list[str]:
        method, *setup = (entry.setup.get(name) or MISSING for name in _SETUP)
        halves = entry.figures.get("intervals") or {}
        figures = (figure(entry.figures.get(key), 1, halves.get(key)) for key in titles)
        tested = figure(entry.figures.get("tested"), 0)
        return [
            config,
            method,
            *figures,
            tested,
            *setup,
            state_of(manifest, config, evaluator, entry.key),
        ]

    rows = [
        row(name, entry)
        for name, config in manifest.configs.items()
        for entry in stored_results(config, evaluator)
    ]
    header = ["config", "method", *titles.values(), "tested", *_SETUP[1:]]
    return Table(title, f"{note} {_PROTOCOLS}", header, rows, naming=2)
