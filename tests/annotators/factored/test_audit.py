import csv
import errno
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import average_precision_score

from dataset_factory import DatasetFactoryError, Folder, annotate, audit, noise
from dataset_factory.annotators.audit import wrong_labels
from dataset_factory.annotators.confusions import confusion_matrix
from dataset_factory.annotators.factored import auditing
from dataset_factory.annotators.factored.auditing import out_of_fold
from dataset_factory.annotators.noise import corrupt
from dataset_factory.operations.audit import Audit, Suspect, _suspects
from dataset_factory.schemas.answers import conflicts
from dataset_factory.schemas.vocabulary import Attribute, Vocabulary
from support import cli
from support.annotating import BACKBONE
from support.factored import make_world
from support.read_only import read_only
from support.toy import make_toy

NOISY = "walr-0.3"


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    root = make_toy(tmp_path_factory.mktemp("audit") / "toy", per_class=14)
    noise(root, walr=0.3)
    return root


@pytest.fixture(scope="module")
def audited(toy):
    return audit(toy, NOISY, backbone=BACKBONE)


@pytest.fixture(scope="module")
def world():
    return make_world(400)


def judged(world, labels, vocabulary=None):
    predicted = out_of_fold(vocabulary or world.vocabulary, labels, world.features)
    wrong, noises = wrong_labels(predicted.scores, labels.attributes, labels.split)
    return wrong, noises["train"]


def precision_of(wrong, labels, world):
    known = labels.attributes >= 0
    return average_precision_score(
        (labels.attributes != world.labels.attributes)[known], wrong[known]
    )


def test_suspects_are_the_wrong_labels_with_what_is_there_instead(toy, audited):
    clean, noisy = (Folder.open(toy).labels(config) for config in ("default", NOISY))
    rows, columns = np.nonzero(clean.attributes != noisy.attributes)
    wrong = {(noisy.ids[r], noisy.names[c]) for r, c in zip(rows, columns, strict=True)}
    first = audited.suspects[: len(wrong)]
    assert np.mean([(s.id, s.attribute) in wrong for s in first]) > 0.85
    assert np.mean([(s.id, s.instead) in wrong for s in first if s.instead]) > 0.85
    assert sum(s.instead is not None for s in first) > len(wrong) / 4
    assert (np.diff([s.probability for s in audited.suspects]) <= 0).all()


def test_the_rate_is_the_train_splits_and_is_recorded(toy, audited):
    config = Folder.open(toy).manifest.config(NOISY)
    assert audited.estimated_rate == pytest.approx(config.provenance.realised_walr, abs=0.07)
    assert audited.splits["test_unseen"].rate < 0.08
    assert config.results["audit"]["estimated_rate"] == audited.estimated_rate
    assert len(config.results["audit"]["suspects"]) == 200


def test_a_models_own_labels_get_no_rate(toy, tmp_path, foregone):
    root = shutil.copytree(toy, tmp_path / "data")
    annotate(root, "score-noise", eta=0.2)
    found = audit(root, "score-noise", backbone=BACKBONE)
    assert found.estimated_rate is None and "`accuracy` measures" in str(found)


def test_neither_the_clean_config_nor_the_bricks_are_read(toy, audited, monkeypatch):
    read, batches = set(), Folder.batches

    def spy(self, config="default", columns=None, splits=None):
        read.update((config, column) for column in columns)
        return batches(self, config, columns, splits)

    monkeypatch.setattr(Folder, "batches", spy)
    monkeypatch.setattr("dataset_factory.operations.audit.record_result", lambda *args: None)
    assert audit(toy, NOISY, backbone=BACKBONE) == audited
    assert {column for config, column in read if config != NOISY} <= {"id", "image"}
    assert read.isdisjoint((NOISY, column) for column in ("objects", "mask", "scene"))


def test_the_command_prints_json_and_writes_a_table(toy, audited, tmp_path):
    options = "--config", NOISY, "--backbone", BACKBONE, "--top", 7, "--out", tmp_path / "bad.csv"
    found = json.loads(cli("audit", toy, *options, "--json").stdout)
    rows = list(csv.DictReader((tmp_path / "bad.csv").read_text().splitlines()))
    assert found["estimated_rate"] == pytest.approx(audited.estimated_rate, abs=0.02)
    assert [row["id"] for row in rows] == [s["id"] for s in found["suspects"]]
    assert len(rows) == 7


def test_a_swap_of_two_options_is_printed_once():
    row = {"id": "3.jpg", "split": "train", "probability": 0.9}
    given = Suspect(**row, attribute="rook", given=1, suggested=0, instead="queen")
    meant = Suspect(**row, attribute="queen", given=0, suggested=1)
    found = Audit(config="default", estimated_rate=None, splits={}, suspects=(given, meant))
    assert found.describe().count("3.jpg") == 1


def test_mistakes_are_refused_before_the_work(toy, tmp_path):
    (tmp_path / "mine.csv").write_text("keep me")
    for options, message in [
        ({"out": tmp_path / "mine.csv"}, "overwrite"),
        ({"out": tmp_path / "nowhere" / "a.csv"}, "existing folder"),
        ({"top": 0}, "`top`"),
        ({"seed": -1}, "seed"),
        ({"config": "other"}, "no config 'other'"),
    ]:
        with pytest.raises(DatasetFactoryError, match=message):
            audit(toy, **options)
    assert (tmp_path / "mine.csv").read_text() == "keep me"


def test_a_change_is_suggested_only_where_it_is_believed(audited):
    assert {s.probability > 0.5 for s in audited.suspects} == {True, False}
    assert all((s.suggested != s.given) == (s.probability > 0.5) for s in audited.suspects)


@pytest.fixture
def foregone(monkeypatch):
    """Skips the fitting."""

    def halves(vocabulary, labels, *others):
        shape = labels.attributes.shape
        return auditing.OutOfFold(np.full(shape, 0.5, np.float32), np.zeros((*shape, 2)))

    monkeypatch.setattr(auditing, "out_of_fold", halves)
    monkeypatch.setattr("dataset_factory.operations.audit.record_result", lambda *args: None)


def test_a_full_disk_leaves_the_old_table(toy, tmp_path, foregone, monkeypatch):
    (out := tmp_path / "old.csv").write_text("keep me")
    write = Path.write_bytes

    def filling(path, content):
        write(path, content[:10])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", filling)
    with pytest.raises(OSError, match="No space"):
        audit(toy, NOISY, backbone=BACKBONE, out=out, overwrite=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["keep me"]


def test_a_read_only_folder_is_audited_but_takes_no_table(toy, tmp_path, foregone):
    root = shutil.copytree(toy, tmp_path / "toy", ignore=shutil.ignore_patterns("colour-*"))
    files = set(root.rglob("*"))
    with read_only(root):
        with pytest.raises(DatasetFactoryError, match="can't be written"):
            audit(root, NOISY, backbone=BACKBONE, out=root / "bad.csv")
        assert audit(root, NOISY, backbone=BACKBONE).suspects
    assert set(root.rglob("*")) == files


def test_in_a_group_a_swap_is_suggested_whole_or_not_at_all():
    world = make_world(150, whole=True).with_one_of(by_part=True)
    labels = corrupt(world.labels, 0.15, vocabulary=world.vocabulary).labels
    predicted = out_of_fold(world.vocabulary, labels, world.features)
    groups = world.vocabulary.one_of_columns
    wrong, noises = wrong_labels(predicted.scores, labels.attributes, labels.split, groups)
    assert precision_of(wrong, labels, world) > 0.95
    assert noises["train"].rate == pytest.approx(0.15, abs=0.04)
    mended = labels.attributes.copy()
    for s in _suspects(world.vocabulary, labels, predicted, wrong, wrong.size):
        mended[list(labels.ids).index(s.id), labels.names.index(s.attribute)] = s.suggested
    assert not conflicts(mended, world.vocabulary).any()
    assert (mended != world.labels.attributes).sum() < (
        labels.attributes != world.labels.attributes
    ).sum() / 5


def test_images_beyond_those_that_are_learned_from_are_judged_too(world, monkeypatch):
    monkeypatch.setattr(auditing, "MAX_IMAGES", 150)
    labels = corrupt(world.labels, 0.2).labels
    assert precision_of(judged(world, labels)[0], labels, world) > 0.95


def test_too_few_labels_are_refused():
    few = make_world(5)
    with pytest.raises(DatasetFactoryError, match="too little to audit"):
        out_of_fold(few.vocabulary, few.labels, few.features)


def test_clean_labels_are_left_in_peace(world):
    wrong, found = judged(world, world.labels)
    assert found.rate < 0.02
    assert (wrong > 0.5).sum() < 5


def test_unknown_labels_are_never_suspects(world):
    noisy = corrupt(world.labels, 0.2).labels
    hidden = np.arange(noisy.attributes.size).reshape(-1, 12) % 7 == 0
    at = noisy.locations.where(~hidden[noisy.locations.row, noisy.locations.attribute])
    labels = replace(noisy, attributes=np.where(hidden, -1, noisy.attributes), locations=at)
    wrong, found = judged(world, labels)
    assert not wrong[hidden].any()
    assert found.labels == (~hidden).sum()
    assert precision_of(wrong, labels, world) > 0.95


def test_forgotten_labels_are_found_too(world):
    kept = np.random.default_rng(0).random(world.labels.attributes.shape) > 0.25
    at = world.labels.locations
    labels = replace(
        world.labels,
        attributes=world.labels.attributes * kept,
        locations=at.where(kept[at.row, at.attribute]),
    )
    wrong, found = judged(world, labels)
    assert found.rate == pytest.approx(0.25, abs=0.04)
    assert found.spurious < found.missing / 10
    assert precision_of(wrong, labels, world) > 0.95


def test_attributes_that_are_no_compounds_are_audited(world):
    plain = Vocabulary(attributes=[Attribute(name=name) for name in world.vocabulary.names])
    labels = corrupt(world.labels, 0.2).labels
    assert precision_of(judged(world, labels, plain)[0], labels, world) > 0.8


def test_each_group_has_its_own_rate_and_probabilities_are_calibrated():
    rng = np.random.default_rng(0)
    scores = expit(rng.normal(-4, 4, (8000, 6))).astype(np.float32)
    truth, groups = rng.random(scores.shape) < scores, np.repeat(["noisy", "clean"], 4000)
    flipped = (rng.random(scores.shape) < np.where(truth, 0.3, 0.05)) & (groups == "noisy")[:, None]
    wrong, found = wrong_labels(scores, (truth ^ flipped).astype(np.int8), groups)
    assert found["noisy"].missing == pytest.approx((flipped & truth).sum(), rel=0.08)
    assert found["noisy"].spurious == pytest.approx((flipped & ~truth).sum(), rel=0.08)
    assert found["clean"].rate < 0.02
    middling = (wrong > 0.3) & (wrong < 0.7)
    assert flipped[middling].mean() == pytest.approx(wrong[middling].mean(), abs=0.04)


def test_a_wrong_label_is_likelier_where_the_photo_shows_a_look_alike():
    world = make_world(1500, things=1)
    vocabulary, truth = world.vocabulary, world.labels.attributes
    noisy = corrupt(world.labels, 0.3, 0, "similar", vocabulary).labels
    scores, confusions = np.where(truth, 0.99, 0.002), confusion_matrix(vocabulary)
    wrong, found = wrong_labels(scores, noisy.attributes, noisy.split, (), confusions)
    assert found["train"].rate == pytest.approx(0.3, abs=0.04)
    given = noisy.attributes.copy()
    alike, unlike = (np.flatnonzero((truth[0] @ confusions > 0) == x)[-1] for x in (True, False))
    given[0, [alike, unlike]] = 1
    wrong = wrong_labels(scores, given, noisy.split, (), confusions)[0]
    assert not truth[0, unlike]
    assert wrong[0, alike] > 0.9 > wrong[0, unlike]
