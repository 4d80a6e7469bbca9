"""`sweep`: annotators × noise × seeds, on shared features and without writing configs."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import JsonValue

from ..annotators.features.backbone import Backbone
from ..annotators.features.devices import on_cpu
from ..annotators.noise import Corrupter, check_rate
from ..annotators.registry import DEFAULT_BACKBONE, annotator_class, method_name
from ..editing import edit
from ..evaluation import gzsl as gzsl_protocol
from ..evaluation.signatures import PROTOCOLS
from ..folder import Folder, FolderLike
from ..folder.features import pooled_features
from ..folder.spreadsheet import to_csv_bytes
from ..labelling.job import Annotation
from ..measuring.class_signatures import MADE_FROM
from ..measuring.gzsl_inputs import as_list, describe_backbone, gzsl_rows
from ..measuring.sweep_run import Experiment, GzslPlan, Point, Run
from ..measuring.sweep_store import RunStore
from ..pages.charts import sweep_png
from ..pages.results import sweep_table
from ..parallel.cluster import spread
from ..parallel.machine import affordable_workers, check_workers
from ..parallel.processes import spread_locally
from ..parallel.progress import bar
from ..schemas.errors import DatasetFactoryError, check_choice, listing
from ..schemas.files import require_writable
from ..schemas.labels import Labels
from ..schemas.manifest import DEFAULT
from ..schemas.method_settings import names_method, settings_by_method, settings_text
from ..schemas.result import Result, lines, text_table

MAX_RUNS = 10_000
_GZSL = "gzsl"
_WORKER_BYTES = 2 << 30


@dataclass(frozen=True)
class Sweep(Result, rows="runs"):
    """`reused` runs came from an earlier call. `table` (CSV) and `plot` lie in the folder."""

    runs: tuple[Run, ...]
    reused: int
    backbones: dict[str, str]
    gzsl: tuple[str, ...]
    table: Path
    plot: Path

    def describe(self, path: str | None = None) -> str:
        means = sweep_table(Folder.open(path).manifest) if path else None
        return lines(
            means and text_table(means.header, means.rows) + "\n",
            f"Every run: {self.table}\nThe curves: {self.plot}",
        )


def sweep(
    path: FolderLike,
    *,
    walr: float | Iterable[float] = (0, 0.1, 0.3, 0.5),
    kinds: str | Iterable[str] = ("uniform",),
    seeds: int = 5,
    methods: str | type | Iterable[str | type] = ("factored", "zsla"),
    settings: Mapping[str, Any] | None = None,
    backbone: str | Mapping[str, str] | None = None,
    text_model: str = "auto",
    vectors: str | Path | None = None,
    gzsl: str | type | Iterable[str | type] = tuple(gzsl_protocol.METHODS),
    signatures: str = "scores",
    protocol: str = "strict",
    device: str = "auto",
    workers: int | None = None,
    ray: str | None = None,
) -> Sweep:
    """Measure annotators under rising rates of label noise.

    Each annotator is trained under each kind and rate of noise, and scored on the novel attributes.
    Finished runs are kept, so a second call computes only what is new.

    Args:
        path: The dataset folder.
        walr: A wrong-label rate to try, or several.
        kinds: The kind of noise: "uniform", "similar", "missing" or "spurious".
        seeds: How many times to repeat each run, each time with other noise.
        methods: An annotator to measure: its name, or your own "package.module:Class".
        settings: Settings of the methods. A KEY goes to every annotator that has it, and a
            METHOD.KEY to that one annotator or GZSL method.
        backbone: One backbone for everything, or one for each method and for "gzsl".
        text_model: "auto", "none" or a Hub id, for the annotators that take one.
        vectors: A word2vec or GloVe file, for the annotators that need one.
        gzsl: The GZSL methods whose harmonic mean H is averaged, by default all four. H is left out
            if there are no unseen classes, and on the command line with "none".
        signatures: H takes its class signatures from the annotator's "scores" or "labels".
        protocol: "strict" tests no image that went into a signature, and "paper" tests all.
        device: Where features are extracted and the GZSL networks run.
        workers: How many processes to use. By default one per core, or one in all if the GZSL
            networks run on a GPU.
        ray: The address of a Ray cluster, or "local".

    Command (Measure):
        dataset-factory sweep DIR

    Example:
        >>> sweep("alpha", walr=0.3, kinds=["uniform", "similar"], methods="factored").runs[0].f1
    """
    rates = sorted({check_rate(rate) for rate in as_list(walr)})
    annotators = {method_name(method): annotator_class(method) for method in as_list(methods)}
    axes = annotators, dict.fromkeys(as_list(kinds)), rates
    if not 0 < len(axes[0]) * len(axes[1]) * len(rates) * seeds <= MAX_RUNS:
        raise DatasetFactoryError(
            f"Methods × kinds × rates × seeds must make 1 to {MAX_RUNS:,} runs."
        )
    check_workers(workers, ray)
    check_choice(signatures, MADE_FROM, "source of `signatures` called")
    check_choice(protocol, PROTOCOLS, "protocol")
    points = [Point(*point) for point in product(*axes, range(seeds))]
    classifiers = gzsl_protocol.load_methods(gzsl := tuple(as_list(gzsl)))
    given = dict(settings or {})
    theirs = {k: given.pop(k) for k in list(given) if any(names_method(k, m) for m in classifiers)}
    classifiers = gzsl_protocol.load_methods(gzsl, theirs)

    folder = Folder.open(path)
    for kind in axes[1]:
        Corrupter(0, 0, kind, folder.manifest.vocabulary_of(DEFAULT))  # Refuses what can't be made.
    chosen = _chosen_backbones(annotators, backbone)
    jobs = _jobs(folder, annotators, given, chosen, text_model, vectors, device)
    clean, plan = _scorable_labels(folder), None
    require_writable(folder.root)
    if gzsl and set(clean.split) >= {"test_seen", "test_unseen"}:
        rows = gzsl_rows(clean, folder.manifest.class_names, protocol)
        plan = GzslPlan(gzsl, theirs, signatures, protocol, "cpu" if ray else device, rows)
    for_gzsl = Backbone.find(chosen.get(_GZSL, DEFAULT_BACKBONE), device=device)

    store = RunStore(folder, jobs, plan, for_gzsl.key)
    done = {point: store.load(point) for point in dict.fromkeys(p.plain for p in points)}
    reused = sum(done[point.plain] is not None for point in points)
    if missing := [point for point, run in done.items() if run is None]:
        on_gpu = plan and any(m.kind.slow for m in classifiers.values()) and not ray
        if not workers and on_gpu and not on_cpu(device):
            workers = 1
        start = partial(_experiment, folder, clean, jobs, plan, for_gzsl, ray)
        finished = _run(start, missing, workers, ray)
        with bar("Sweeping", len(done), len(done) - len(missing)) as advance:
            for point, run in finished:
                store.save(point, run)
                done[point] = run
                advance(1)
    runs = tuple(kept.replace(kind=p.kind) for p in points if (kept := done[p.plain]))
    names = {name: job.backbone.name for name, job in jobs.items() if job.backbone}
    names[_GZSL], used = for_gzsl.name, tuple(classifiers) if plan else ()
    setup = {name: _describe(job) for name, job in jobs.items()}
    if plan:
        setup["H"] = (
            f"mean of {', '.join(used)} on {describe_backbone(for_gzsl)}, with signatures from "
            f"{signatures}, under the {protocol} protocol {settings_text(theirs)}"
        ).strip()
    facts: dict[str, Any] = {"backbones": names, "gzsl": list(used), "setup": setup}
    return Sweep(runs, reused, names, used, *_record(folder, runs, facts))


def _chosen_backbones(
    annotators: Mapping[str, Any], given: str | Mapping[str, str] | None
) -> Mapping[str, str]:
    if isinstance(given, str):
        return {name: given for name, kind in annotators.items() if kind.backbone} | {_GZSL: given}
    if stray := set(given or ()) - {*annotators, _GZSL}:
        raise DatasetFactoryError(f"`backbone` names methods not swept: {listing(sorted(stray))}.")
    return given or {}


def _jobs(
    folder: Folder,
    annotators: Mapping[str, Any],
    settings: Mapping[str, Any],
    backbones: Mapping[str, str],
    text_model: str,
    vectors: str | Path | None,
    device: str,
) -> dict[str, Annotation]:
    declared = {
        name: [key for key in kind.Settings.model_fields if key != "seed"]
        for name, kind in annotators.items()
    }
    own = settings_by_method(settings, declared)
    return {
        name: Annotation.prepare(
            folder.manifest,
            kind,
            backbone=backbones.get(name),
            text_model=text_model if _takes(kind.text_model, text_model) else "auto",
            vectors=vectors if kind.needs_vectors else None,
            device=device,
            settings=own[name],
        )
        for name, kind in annotators.items()
    }


def _takes(need: str, text_model: str) -> bool:
    """With "none", a method that requires a text model still gets the default one."""
    return need == "optional" or (need == "required" and text_model != "none")


def _describe(job: Annotation) -> str:
    models = [describe_backbone(model) for model in (job.backbone, job.text_model) if model]
    settings = settings_text(job.spec.settings.model_dump(exclude_defaults=True))
    return f"{' and '.join(models)} {settings}".strip()


def _scorable_labels(folder: Folder) -> Labels:
    clean = folder.labels()
    scored = clean.take(np.isin(clean.split, folder.manifest.source.scored_splits))
    if not (scored.select(folder.manifest.vocabulary.novel).attributes == 1).any():
        raise DatasetFactoryError(
            "A sweep scores novel attributes, and no test image has a label for one. "
            "`accuracy` measures a model on a random sample instead."
        )
    return clean


def _experiment(
    folder: Folder,
    clean: Labels,
    jobs: Mapping[str, Annotation],
    plan: GzslPlan | None,
    backbone: Backbone,
    ray: str | None,
) -> Experiment:
    features = {name: job.features(folder, ray) for name, job in jobs.items()}
    pooled = pooled_features(folder, backbone, plan.rows.ids, ray) if plan else None
    return Experiment(clean, folder.manifest.source.scored_splits, jobs, features, plan, pooled)


def _run(
    start: Callable[[], Experiment], points: Sequence[Point], workers: int | None, ray: str | None
) -> Iterator[tuple[Point, Run]]:
    """Features are extracted here, once. Local workers map the cache, and Ray's get a copy."""
    experiment = start()
    if ray:
        return spread(ray, lambda: experiment, points)
    workers = min(workers or affordable_workers(_WORKER_BYTES), len(points))
    return spread_locally(start if workers > 1 else lambda: experiment, points, workers)


def _record(folder: Folder, runs: Sequence[Run], facts: dict[str, JsonValue]) -> tuple[Path, Path]:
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
        editor.put_result(DEFAULT, "sweep", {"runs": list(rows), **facts}, measured=folder.manifest)
    return folder.root / added["sweep_table"].path, folder.root / added["sweep"].path
