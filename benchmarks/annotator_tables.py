"""The tables of the ZSLA supplement, for any dataset with labels for its novel attributes.

    python benchmarks/annotator_tables.py TABLE DIR [--backbone NAME] [--vectors FILE]

| TABLE | In the supplement |
|---|---|
| methods | Tables 7 and 9: each method, at each --walr |
| ablation | Table 3: locations and the uni-modal term |
| no-locations | Table 4 |
| seen | Table 7: every method with 2, 4 and 6 seen groups |
| random-groups | Section B.1: random pairs of seen groups |
| reannotation | Table 8, and with --no-locations Table 5: GZSL on model labels and on manual ones |
| all-attributes | Table 10: GZSL with and without directly trained detectors |

No config is written. Each fit is kept in the folder's cache, so tables share their fits and a
stopped run goes on where it was. Give --fresh after changing a method.
"""

import argparse
import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, product
from pathlib import Path
from typing import Any

import numpy as np

from dataset_factory import DatasetFactoryError, Folder
from dataset_factory.annotators.features.backbone import Backbone
from dataset_factory.annotators.noise import corrupt
from dataset_factory.annotators.registry import METHODS, method_class
from dataset_factory.annotators.zsla.cellwise import Cellwise
from dataset_factory.evaluation import gzsl
from dataset_factory.evaluation.attributes import score_attributes
from dataset_factory.folder.class_matrix import ClassMeans
from dataset_factory.folder.features import pooled_features
from dataset_factory.labelling.job import Annotation
from dataset_factory.parallel.progress import bar
from dataset_factory.schemas.files import write_atomically
from dataset_factory.schemas.labels import Labels

MEASURES = {"mauroc": "mAUROC", "map50": "mAP@50", "mla": "mLA", "f1": "F1"}
Rows = Iterator[Sequence[object]]


class Study:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.folder = Folder.open(options.path)
        self.clean = self.folder.labels()
        self.vocabulary = self.folder.manifest.vocabulary_of("default")
        self.groups = sorted({a.group for a in self.vocabulary.attributes if a.group})

    def methods(self, *usual: str) -> Sequence[str]:
        papers = [m for m in METHODS if issubclass(method_class(m), Cellwise)]
        every = [m for m in papers if self.options.vectors or not method_class(m).needs_vectors]
        return self.options.method or usual or every

    def job(self, method: str, **settings: Any) -> Annotation:
        """--backbone is for the paper's methods. Others keep their own."""
        return Annotation.prepare(
            self.folder.manifest,
            method,
            backbone=self.options.backbone if issubclass(method_class(method), Cellwise) else None,
            vectors=self.options.vectors if method_class(method).needs_vectors else None,
            **settings,
        )

    def fit(self, method: str, walr: float = 0, **settings: Any) -> dict[str, Any]:
        """The novel attributes' scores, and the class-attribute `matrix` of the model's labels."""
        job = self.job(method, **settings)
        data = self.folder.manifest.config("default").model_dump(include={"splits"})
        key = json.dumps([job.spec.model_dump(), job.vectors, float(walr), data], default=list_of)
        file = self.folder.cache / "tables" / f"{hashlib.sha256(key.encode()).hexdigest()}.json"
        if self.options.fresh or not file.exists():
            file.parent.mkdir(exist_ok=True)
            write_atomically(file, json.dumps(self._run(job, walr), default=list_of).encode())
        return json.loads(file.read_bytes())

    def _run(self, job: Annotation, walr: float) -> dict[str, Any]:
        labels = corrupt(self.clean, walr, 0).labels if walr else self.clean
        predicted = job.run(labels, job.features(self.folder), bar)
        truth = self.clean.take(np.isin(labels.split, self.folder.manifest.source.scored_splits))
        novel = score_attributes(predicted, truth, job.spec.vocabulary.seen).novel
        return {**novel.model_dump(), "matrix": self.matrix(predicted)}

    def scores(self, method: str, **settings: Any) -> list[float]:
        found = self.fit(method, **settings)
        return [found[measure] for measure in MEASURES]

    def matrix(self, labels: Labels) -> np.ndarray:
        means = ClassMeans(len(self.folder.manifest.classes), len(labels.names))
        means.add(labels.label, labels.attributes)
        return means.matrix

    def gzsl_rows(self, matrices: dict[str, Any]) -> Rows:
        """S / U / H of each GZSL method, and the mean gain in H over the first row."""
        names = self.options.gzsl or list(gzsl.METHODS)
        backbone = Backbone.find(self.options.backbone or method_class("zsla").backbone)
        rows = pooled_features(self.folder, backbone, self.clean.ids), self.clean.label
        yield ["Labels", *(f"{name} S / U / H" for name in names), "Mean gain in H"]
        harmonics = []
        for title, matrix in matrices.items():
            found = gzsl.score_gzsl(
                *rows, self.clean.split, np.array(matrix), methods=names, seeds=self.options.seeds
            ).values()
            harmonics.append(np.mean([s.harmonic for s in found]))
            cells = (f"{s.seen:.1f} / {s.unseen:.1f} / {s.harmonic:.1f}" for s in found)
            yield [title, *cells, f"{harmonics[-1] - harmonics[0]:+.1f}"]


def list_of(array: np.ndarray) -> Any:
    return array.tolist()


def methods(study: Study) -> Rows:
    yield ["Method", "WALR", *MEASURES.values()]
    for method, walr in product(study.methods(), study.options.walr or [0]):
        yield [method, f"{walr:g}", *study.scores(method, walr=walr)]


def ablation(study: Study) -> Rows:
    yield ["Locations", "Uni-modal term", *MEASURES.values()]
    yield ["yes", "yes", *study.scores("zsla")]
    yield ["no", "yes", *study.scores("zsla", locations=False)]
    yield ["no", "no", *study.scores("zsla", locations=False, unimodal=0)]


def seen(study: Study, *usual: str, **settings: Any) -> Rows:
    yield ["Method", "Seen", *MEASURES.values()]
    counts = [count for count in (2, 4, 6) if count < len(study.groups)]
    for method, count in product(study.methods(*usual), counts):
        groups = study.groups[:count]
        size = len(study.vocabulary.with_seen_groups(groups).seen)
        yield [method, size, *study.scores(method, seen_groups=groups, **settings)]


def random_groups(study: Study) -> Rows:
    """Pairs that lack a base, or with a group that no training image shows, are left out."""
    yield ["Groups", *MEASURES.values()]
    found = []
    for pair in np.random.default_rng(0).permutation(list(combinations(study.groups, 2))).tolist():
        try:
            job = study.job("zsla", seen_groups=pair)
        except DatasetFactoryError:
            continue
        if 2 * len(job.without_positives(study.clean)) < len(job.spec.vocabulary.seen) - 1:
            found.append(study.scores("zsla", seen_groups=pair))
            yield [f"{pair[0]}, {pair[1]}", *found[-1]]
        if len(found) == study.options.rounds:
            break
    if len(found) > 1:
        yield ["Mean", *np.mean(found, axis=0)]
        yield ["Standard deviation", *np.std(found, axis=0, ddof=1)]


def reannotation(study: Study) -> Rows:
    matrices = {
        f"Source labels, {len(names)}": study.matrix(study.clean.select(names))
        for names in (study.vocabulary.seen, study.vocabulary.names)
    }
    for method in study.methods():
        matrices[method] = study.fit(method, locations=study.options.locations)["matrix"]
    return study.gzsl_rows(matrices)


def all_attributes(study: Study) -> Rows:
    found = (study.fit("zsla", all_attributes=everything)["matrix"] for everything in (False, True))
    return study.gzsl_rows({f"zsla, {len(matrix[0])}": matrix for matrix in found})


TABLES: dict[str, Callable[[Study], Rows]] = {
    "methods": methods,
    "ablation": ablation,
    "no-locations": lambda study: seen(study, "a-eszsl", "a-lago", "zsla", locations=False),
    "seen": seen,
    "random-groups": random_groups,
    "reannotation": reannotation,
    "all-attributes": all_attributes,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("path", type=Path, metavar="DIR")
    parser.add_argument("--backbone")
    parser.add_argument("--vectors", type=Path)
    parser.add_argument("--method", action="append", help="by default those of the paper")
    parser.add_argument("--walr", action="append", type=float)
    parser.add_argument("--gzsl", action="append", choices=gzsl.METHODS)
    parser.add_argument("--seeds", type=int, default=3, help="of the GZSL methods")
    parser.add_argument("--rounds", type=int, default=6, help="of random-groups")
    parser.add_argument("--no-locations", dest="locations", action="store_false")
    parser.add_argument("--fresh", action="store_true")
    options = parser.parse_args()
    try:
        for number, row in enumerate(TABLES[options.table](Study(options))):
            cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
            rule = "" if number else "\n" + "|---" * len(row) + "|"
            print(f"| {' | '.join(cells)} |{rule}", flush=True)
    except DatasetFactoryError as error:
        raise SystemExit(f"Error: {error}") from error


if __name__ == "__main__":
    main()
