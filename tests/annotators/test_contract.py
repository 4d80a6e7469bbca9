"""What every method of the name table must do."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from dataset_factory import Folder, annotate
from dataset_factory.annotators.features.cells import Cells, Features
from dataset_factory.annotators.features.extraction import DatasetFeatures
from dataset_factory.annotators.ranking import auroc
from dataset_factory.annotators.registry import METHODS, method_class
from dataset_factory.annotators.testing import check_annotator
from dataset_factory.editing import create, edit
from dataset_factory.labelling.job import Annotation
from dataset_factory.schemas.columns import COLUMNS
from dataset_factory.schemas.labels import Labels, Locations
from dataset_factory.schemas.manifest import Provenance
from support.annotating import BACKBONE, write_vectors
from support.toy import COLOURS, SHAPES, VOCABULARY

SEEN = np.array([a.seen for a in VOCABULARY.attributes])
DETECTORS = [
    name for name in METHODS if name not in ("zero-shot", "probe", "linear", "score-noise")
]


def briefly(method):
    short = {"epochs": 8, "steps": 3, "eta": 0.1}
    return {k: v for k, v in short.items() if k in method_class(method).Settings.model_fields}


@dataclass
class Case:
    """One method on the toy dataset."""

    method: str
    folder: Folder
    vectors: Path | None

    def options(self, brief=False):
        lengths = briefly(self.method) if brief else {}
        return {"backbone": BACKBONE, "vectors": self.vectors, **lengths}

    def job(self, brief=False, **settings):
        manifest = self.folder.manifest
        return Annotation.prepare(manifest, self.method, **self.options(brief), **settings)

    @property
    def features(self):
        return self.job().features(self.folder)


@pytest.fixture(scope="module", params=DETECTORS)
def case(request, cached_toy, tmp_path_factory):
    vectors = write_vectors(tmp_path_factory.mktemp("words") / "glove.txt", [*COLOURS, *SHAPES])
    needed = method_class(request.param).needs_vectors
    return Case(request.param, Folder.open(cached_toy), vectors if needed else None)


@pytest.mark.parametrize("method", METHODS)
def test_it_keeps_the_contract(method):
    """The methods that are cut short here show their quality on real features, below."""
    short = briefly(method)
    check_annotator(method, min_auroc=0 if short else 0.8, **short)


def test_seen_and_novel_attributes_are_found_in_new_images(case):
    labels, features, job = case.folder.labels(), case.features, case.job()
    test, training = labels.take(labels.split != "train"), job.training(labels, features)
    fitted = job.fit(labels, features)
    scores, found, peaks = fitted.predict(features.of(test.ids))
    assert (scores.dtype, found.dtype, peaks.dtype) == (np.float32, np.int8, np.float32)
    assert (found == (scores >= fitted.thresholds)).all()
    areas, truth = auroc(scores, test.attributes), training.labels.attributes[training.validation]
    assert areas[SEEN].mean() > 0.75
    assert areas[~SEEN].mean() > 0.6
    assert np.nanmean(auroc(fitted.validation_scores(training)[:, SEEN], truth)) > 0.55


def test_without_locations_it_trains_and_reads_unknown_neither_as_absent_nor_as_present(case):
    job, labels = case.job(brief=True, locations=False), case.folder.labels()
    hidden = np.random.default_rng(0).random(labels.attributes.shape) < 0.3
    unknown, absent, present = (
        job.run(
            replace(labels, attributes=np.where(hidden, value, labels.attributes).astype(np.int8)),
            case.features,
        ).scores
        for value in (-1, 0, 1)
    )
    assert not np.array_equal(unknown, absent)
    assert not np.array_equal(unknown, present)


@pytest.mark.parametrize("case", ["zsla"], indirect=True)
def test_locations_that_are_turned_off_reach_no_method(case):
    seen, _ = case.job(locations=False).visible(case.folder.labels())
    assert (len(seen.locations.row), seen.keypoints) == (0, None)


@pytest.mark.parametrize("case", ["factored", "zsla", "linear"], indirect=True)
def test_images_that_may_not_reach_a_detector_change_nothing(case):
    job, labels, features = case.job(brief=True), case.folder.labels(), case.features
    allowed = np.isin(features.ids, job.visible(labels)[0].ids)[:, None, None, None]
    blanked = {
        name: Cells(cells.store[cells.slots] * allowed, np.arange(len(cells)))
        for name, cells in features.features.cells.items()
    }
    other = DatasetFeatures(features.ids, Features(blanked))
    assert job.fit(labels, features).to_bytes() == job.fit(labels, other).to_bytes()


def scrambled(labels, keep, rng):
    """Random labels and places, except where `keep` (rows, attributes) is true."""
    values = np.where(keep, labels.attributes, rng.integers(0, 2, keep.shape)).astype(np.int8)
    kept = labels.locations.where(keep[labels.locations.row, labels.locations.attribute])
    row, attribute = np.nonzero((values == 1) & ~keep)
    at = Locations(
        np.r_[kept.row, row],
        np.r_[kept.attribute, attribute],
        np.r_[kept.xy, rng.random((len(row), 2), np.float32)],
    )
    return replace(labels, attributes=values, locations=at.where(np.argsort(at.row, kind="stable")))


def with_secrets_scrambled(toy, root, seed):
    """A dataset whose config `noisy` has the toy's labels where a method may look.

    Everything else is random: that config's other labels, all of `default` behind it, `objects`,
    and the attributes that define the classes.
    """
    rng = np.random.default_rng(seed)
    reaches = np.array([record.detector != "none" for record in toy.manifest.classes])

    def rows(keep_visible):
        for split, table in toy.batches():
            labels = Labels.from_table(table, VOCABULARY.names, split)
            keep = np.outer(reaches[labels.label], SEEN) & (split == "train") & keep_visible
            bricks = [[{"color": rng.choice(list(COLOURS))}] for _ in labels.ids]
            columns = {name: table[name] for name in ("id", "image", "label")}
            columns["objects"] = pa.array(bricks, COLUMNS["objects"].type)
            yield split, pa.table(columns | scrambled(labels, keep, rng).columns())

    classes = [c.replace(attributes=rng.permutation(9)[:2].tolist()) for c in toy.manifest.classes]
    source = Provenance(kind="source", description="Scrambled.", command=())
    with create(root, toy.manifest.replace(configs={}, assets={}, classes=classes)) as editor:
        editor.add_config("default", rows(False), source)
    with edit(root) as editor:
        editor.add_config("noisy", rows(True), source.replace(kind="noise", parent="default"))
    shutil.copytree(toy.cache / "features", Folder.open(root).cache / "features")
    return root


@pytest.fixture(scope="module")
def twins(cached_toy, tmp_path_factory):
    toy = Folder.open(cached_toy)
    return [with_secrets_scrambled(toy, tmp_path_factory.mktemp("twin"), seed) for seed in (1, 2)]


@pytest.mark.parametrize("case", ["factored", "zsla", "linear"], indirect=True)
def test_labels_that_a_method_may_not_see_change_nothing(case, twins):
    one, other = (Folder.open(root).labels("noisy").attributes for root in twins)
    assert (one != other).mean() > 0.3
    expected = case.job(brief=True).run(case.folder.labels(), case.features)
    saved = set()
    for root in twins:
        annotate(root, case.method, source="noisy", **case.options(brief=True))
        folder = Folder.open(root)
        found = folder.labels(case.method)
        for field in ("scores", "attributes", "peaks"):
            np.testing.assert_array_equal(getattr(found, field), getattr(expected, field))
        saved.add(folder.manifest.configs[case.method].extras["annotator.safetensors"].sha256)
    assert len(saved) == 1
