"""`sweep`: annotators × WALR × noise seeds, on shared features and without writing configs."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from pydantic import JsonValue

from ..annotators.features.backbone import Backbone
from ..annotators.noise import check_rate
from ..annotators.registry import DEFAULT_BACKBONE, method_class
from ..evaluation import gzsl as gzsl_protocol
from ..folder import Folder
from ..folder.spreadsheet import to_csv_bytes
from ..pages.charts import sweep_png
from ..pages.editing import edit
from ..parallel.cluster import spread
from ..parallel.machine import affordable_workers, check_workers
from ..parallel.processes import spread_locally
from ..parallel.progress import bar
from ..schemas.errors import DatasetFactoryError, listing
from ..schemas.files import write_atomically
from ..schemas.labels import Labels
from ..schemas.manifest import DEFAULT
from ..schemas.versions import versions
from .annotation.extraction import dataset_features
from .annotation.job import Annotation
from .annotation.pooled import pooled_features
from .evaluation.sweep_run import Experiment, Point, Run

MAX_RUNS = 10_000
_GZSL = "gzsl"
_WORKER_BYTES = 2 << 30


@dataclass(frozen=True)
class Sweep:
    """`reused` runs came from an earlier call. `table` (CSV) and `plot` lie in the folder."""

    runs: tuple[Run, ...]
    reused: int
    backbones: dict[str, str]
    gzsl: tuple[str, ...]
    table: Path
    plot: Path


def sweep(
    path: str | Path,
    *,
    walr: Sequence[float] = (0, 0.1, 0.3, 0.5),
    seeds: int = 5,
    methods: Sequence[str] = ("factored", "zsla"),
    backbone: str | Mapping[str, str] | None = None,
    vectors: str | Path | None = None,
    gzsl: Sequence[str] = tuple(gzsl_protocol.METHODS),
    device: str = "auto",
    workers: int | None = None,
    ray: str | None = None,
) -> Sweep:
    """Train each method at each rate with seeds 0 to `seeds` - 1, and score its novel labels.

    `backbone` is one for everything, or a mapping to backbones from methods and from "gzsl".
    H is the mean over the `gzsl` methods, and is left out if the dataset has no unseen classes.
    Finished runs are kept, so a second call computes only what is new.
    """
    rates, methods = sorted({check_rate(rate) for rate in walr}), list(dict.fromkeys(methods))
    if not 0 < len(methods) * len(rates) * seeds <= MAX_RUNS:
        raise DatasetFactoryError(f"Methods × rates × seeds must make 1 to {MAX_RUNS:,} runs.")
    check_workers(workers, ray)
    points = [Point(*point) for point in product(methods, rates, range(seeds))]
    folder = Folder.open(path)
    backbones = _backbones(methods, backbone, device)
    jobs = {name: _job(folder, name, backbones[name], vectors) for name in methods}
    gzsl_protocol.load_methods(gzsl)
    clean = _scorable_labels(folder)
    gzsl = tuple(gzsl) if set(clean.split) >= {"test_seen", "test_unseen"} else ()

    store = _Store(folder, jobs, [*gzsl, backbones[_GZSL].key] if gzsl else [])
    missing = [point for point in points if not store.path(point).exists()]
    if missing:
        start = partial(_experiment, folder, clean, jobs, gzsl, backbones[_GZSL], ray)
        finished = _run(start, missing, workers, ray)
        with bar("Sweeping", len(points), len(points) - len(missing)) as advance:
            for point, run in finished:
                store.save(point, run)
                advance(1)
    runs = tuple(store.load(point) for point in points)
    names = {user: found.name for user, found in backbones.items()}
    table, plot = _record(folder, runs, {"backbones": dict(names), "gzsl": list(gzsl)})
    return Sweep(runs, len(points) - len(missing), names, gzsl, table, plot)


def _backbones(
    methods: Sequence[str], given: str | Mapping[str, str] | None, device: str
) -> dict[str, Backbone]:
    usual = {name: method_class(name).backbone for name in methods} | {_GZSL: DEFAULT_BACKBONE}
    chosen = dict.fromkeys(usual, given) if isinstance(given, str) else given or {}
    if stray := set(chosen) - set(usual):
        raise DatasetFactoryError(f"--backbone names methods not swept: {listing(sorted(stray))}.")
    return {user: Backbone.find(name, device=device) for user, name in {**usual, **chosen}.items()}


def _job(folder: Folder, method: str, backbone: Backbone, vectors: str | Path | None) -> Annotation:
    vectors = vectors if method_class(method).needs_vectors else None
    return Annotation.prepare(folder.manifest, method, backbone=backbone, vectors=vectors)


def _scorable_labels(folder: Folder) -> Labels:
    clean = folder.labels()
    scored = clean.take(np.isin(clean.split, folder.manifest.source.scored_splits))
    if not (scored.select(folder.manifest.vocabulary.novel).attributes == 1).any():
        raise DatasetFactoryError(
            "A sweep scores novel attributes, and no test image has a label for one. "
            "`annotate` estimates their quality without such labels."
        )
    return clean


def _experiment(
    folder: Folder,
    clean: Labels,
    jobs: Mapping[str, Annotation],
    gzsl: tuple[str, ...],
    backbone: Backbone,
    ray: str | None,
) -> Experiment:
    features = {name: dataset_features(folder, job.extractors, ray) for name, job in jobs.items()}
    pooled = pooled_features(folder, backbone, clean.ids, ray) if gzsl else None
    return Experiment(clean, folder.manifest.source.scored_splits, jobs, features, gzsl, pooled)


def _run(
    start: Callable[[], Experiment], points: Sequence[Point], workers: int | None, ray: str | None
) -> Iterator[tuple[Point, Run]]:
    """Features are extracted here, once. Local workers map the cache, and Ray's get a copy."""
    experiment = start()
    if ray:
        return spread(ray, lambda: experiment, points)
    return spread_locally(start, points, workers or affordable_workers(_WORKER_BYTES))


class _Store:
    """Finished runs, each in a file named by everything that its result depends on."""

    def __init__(self, folder: Folder, jobs: Mapping[str, Annotation], gzsl: Sequence[str]) -> None:
        manifest = folder.manifest
        data = manifest.config(DEFAULT).model_dump_json(include={"splits"})
        data += manifest.model_dump_json(include={"classes", "source"})
        shared = [data, versions(), gzsl]
        self._folder = folder.cache / "sweep"
        self._keys = {
            name: json.dumps(
                [shared, job.recipe.model_dump(), job.vectors], default=np.ndarray.tolist
            )
            for name, job in jobs.items()
        }

    def path(self, point: Point) -> Path:
        key = hashlib.sha256(f"{self._keys[point.method]}{point}".encode()).hexdigest()
        return self._folder / f"{key[:32]}.json"

    def save(self, point: Point, run: Run) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        write_atomically(self.path(point), run.model_dump_json().encode())

    def load(self, point: Point) -> Run:
        return Run.model_validate_json(self.path(point).read_bytes())


def _record(folder: Folder, runs: Sequence[Run], settings: dict[str, JsonValue]) -> list[Path]:
    """Put the runs, their table and their plot in the dataset, in place of an earlier sweep's."""
    rows = [run.model_dump() for run in runs]
    table = to_csv_bytes(list(Run.model_fields), (list(row.values()) for row in rows))
    plot = sweep_png(rows)
    with edit(folder.root) as editor:
        added = {
            "sweep_table": editor.add_file("assets", "sweep.csv", table),
            "sweep": editor.add_file("assets", "sweep.png", plot),
        }
        editor.manifest = editor.manifest.replace(assets=editor.manifest.assets | added)
        editor.put_result(DEFAULT, "sweep", {"runs": list(rows), **settings})
    return [folder.root / file.path for file in added.values()]
