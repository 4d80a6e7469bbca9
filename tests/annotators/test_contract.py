"""What every method of the name table must do."""

import random
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import torch

from dataset_factory import Folder, annotate
from dataset_factory.annotators.features.cells import Cells, Features
from dataset_factory.annotators.labeller import Labeller
from dataset_factory.annotators.ranking import auroc
from dataset_factory.annotators.registry import METHODS, method_class
from dataset_factory.operations.annotation.extraction import DatasetFeatures, dataset_features
from dataset_factory.operations.annotation.job import Annotation
from dataset_factory.pages.editing import create, edit
from dataset_factory.schemas.columns import COLUMNS
from dataset_factory.schemas.labels import Labels, Locations
from dataset_factory.schemas.manifest import Provenance
from support.annotating import BACKBONE, write_vectors
from support.toy import COLOURS, SHAPES, VOCABULARY

SEEN = np.array([a.seen for a in VOCABULARY.attributes])


@dataclass
class Case:
    """One method on the toy dataset."""

    method: str
    folder: Folder
    vectors: Path | None

    def options(self, brief=False):
        lengths = {"epochs": 16, "steps": 3} if brief else {}
        obeyed = {k: v for k, v in lengths.items() if k in method_class(self.method).options}
        return {"backbone": BACKBONE, "vectors": self.vectors, **obeyed}

    def job(self, brief=False, **settings):
        manifest = self.folder.manifest
        return Annotation.prepare(manifest, self.method, **self.options(brief), **settings)

    @property
    def features(self):
        return dataset_features(self.folder, self.job().extractors)


@pytest.fixture(scope="module", params=list(METHODS))
def case(request, cached_toy, tmp_path_factory):
    vectors = write_vectors(tmp_path_factory.mktemp("words") / "glove.txt", [*COLOURS, *SHAPES])
    needed = method_class(request.param).needs_vectors
    return Case(request.param, Folder.open(cached_toy), vectors if needed else None)


@pytest.fixture(scope="module")
def fitted(case):
    return case.job().fit(case.folder.labels(), case.features)


def test_predictions_are_probabilities_labels_and_places(case, fitted):
    features = case.features.features
    scores, labels, peaks = fitted.predict(features)
    assert scores.shape == labels.shape == peaks.shape[:2] == (len(features), 9)
    assert (scores.dtype, labels.dtype, peaks.dtype) == (np.float32, np.int8, np.float32)
    assert (labels == (scores >= fitted.thresholds)).all()
    maps = fitted.respond(features.take(slice(3))).maps
    assert maps.ndim == 4
    assert maps.shape[:2] == (3, 9)
    for values in (scores, peaks, maps):
        assert ((values >= 0) & (values <= 1)).all()


def test_seen_attributes_are_found_in_new_images(case, fitted):
    labels = case.folder.labels()
    test = labels.take(labels.split != "train")
    scores = fitted.predict(case.features.of(test.ids)).scores
    assert auroc(scores, test.attributes)[SEEN].mean() > 0.65


def test_validation_scores_find_the_seen_attributes(case, fitted):
    training = case.job().training(case.folder.labels(), case.features)
    truth = training.labels.attributes[training.validation]
    assert np.nanmean(auroc(fitted.validation_scores(training)[:, SEEN], truth)) > 0.55


def test_a_score_does_not_depend_on_the_rest_of_its_batch(case, fitted):
    features = case.features.features
    alone = fitted.predict(features.take(np.array([77]))).scores
    np.testing.assert_allclose(alone[0], fitted.predict(features).scores[77], atol=1e-4)


def test_a_saved_annotator_predicts_the_same(case, fitted, tmp_path):
    (tmp_path / "saved.safetensors").write_bytes(fitted.to_bytes())
    loaded, features = Labeller.load(tmp_path / "saved.safetensors"), case.features.features
    assert loaded.recipe == fitted.recipe
    for before, after in zip(fitted.predict(features), loaded.predict(features), strict=True):
        np.testing.assert_array_equal(before, after)


def test_global_generators_are_left_alone(case):
    def states():
        legacy = np.random.get_state()  # noqa: NPY002
        return torch.get_rng_state().tolist(), legacy[1].tolist(), legacy[2], random.getstate()

    job, labels, features = case.job(brief=True), case.folder.labels(), case.features
    before = states()
    job.run(labels, features)
    assert states() == before


def test_it_trains_without_locations_and_then_ignores_them(case):
    job, labels = case.job(brief=True, locations=False), case.folder.labels()
    moved = replace(labels, locations=replace(labels.locations, xy=1 - labels.locations.xy))
    scores = job.run(labels, case.features).scores
    assert np.isfinite(scores).all()
    np.testing.assert_array_equal(scores, job.run(moved, case.features).scores)


def test_unknown_is_not_read_as_absent(case):
    job, labels = case.job(brief=True), case.folder.labels()
    hidden = (labels.attributes == 0) & (np.random.default_rng(0).random((len(labels), 9)) < 0.5)
    partial = replace(labels, attributes=np.where(hidden, -1, labels.attributes).astype(np.int8))
    scores = job.run(partial, case.features).scores
    assert np.isfinite(scores).all()
    assert not np.array_equal(scores, job.run(labels, case.features).scores)


def test_images_that_may_not_reach_a_detector_change_nothing(case):
    job, labels, features = case.job(brief=True), case.folder.labels(), case.features
    allowed = np.isin(features.ids, job.visible(labels)[0].ids)[:, None, None, None]
    blanked = {
        name: Cells.of(cells.store[cells.slots] * allowed)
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
