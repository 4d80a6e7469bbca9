"""A user's own scores, labels, signatures and features."""

import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import dataset_factory as api
from dataset_factory import DatasetFactoryError, Folder
from dataset_factory.editing import edit
from support.gzsl import problem, write_xlsa

DATA = problem(noise=2)
ESZSL = {"methods": ["eszsl"], "seeds": 1}
IDS = [str(row + 1) for row in range(300)]
NAMES = [f"attribute-{column + 1}" for column in range(10)]
TRUTH = DATA.signatures[DATA.labels]
NOISE = np.random.default_rng(0).random((300, 10))
SCORES = pd.DataFrame((0.3 * TRUTH + 0.7 * NOISE).round(2), pd.Index(IDS, name="id"), NAMES)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    home = tmp_path_factory.mktemp("own")
    api.import_xlsa(write_xlsa(home / "xlsa", DATA), home / "data")
    return home / "data"


@pytest.fixture
def root(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy")


def save(frame, file):
    """As pandas, NumPy or a European spreadsheet writes it."""
    if file.suffix == ".npz":
        rows = {"ids" if frame.index.name == "id" else "classes": frame.index.to_numpy(str)}
        np.savez(file, matrix=frame.to_numpy(), attributes=frame.columns.to_numpy(str), **rows)
    elif file.suffix == ".parquet":
        frame.to_parquet(file)
    else:
        frame.to_csv(file, **({"sep": ";", "decimal": ","} if file.stem == "german" else {}))
    return file


def shuffled(frame):
    return frame.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=1)


@pytest.mark.parametrize("file", ["a.csv", "german.csv", "a.parquet", "a.npz"])
def test_shuffled_scores_give_scikit_learns_figures(root, tmp_path, file):
    found = api.import_scores(root, save(shuffled(SCORES), tmp_path / file), "mine").quality
    rows = np.isin(DATA.split, found.splits)
    truth, scores = TRUTH[rows], SCORES.to_numpy()[rows]
    each = pd.DataFrame([dict(row) for row in found.per_attribute])
    assert each.name.tolist() == NAMES
    np.testing.assert_allclose(each.auroc, metrics.roc_auc_score(truth, scores, average=None))
    np.testing.assert_allclose(
        each.ap, metrics.average_precision_score(truth, scores, average=None)
    )
    np.testing.assert_allclose(each.f1, metrics.f1_score(truth, scores >= 0.5, average=None))
    micro = metrics.precision_score(truth, scores >= 0.5, average="micro")
    assert found.wrong_positives == pytest.approx(1 - micro)


def test_imported_scores_serve_every_evaluator_and_the_pages(root, tmp_path, load):
    file = save(SCORES, tmp_path / "a.csv")
    quality = api.import_scores(root, file, "mine").quality
    assert api.evaluate_gzsl(root, "mine", **ESZSL).signatures == "scores"
    forest = api.evaluate_forest(root, methods=["dap"], validate_on="test_seen", seeds=1)
    assert forest.results["dap"].zsl > 60
    assert not api.validate(root).problems
    assert len(load(root, "mine")["train"][0]["scores"]) == 10
    api.report(root)
    best = max(quality.seen, quality.novel, key=lambda means: means.attributes)
    for page in ("README.md", "report.html"):
        assert f"{best.map:.3f}" in (root / page).read_text()
    with pytest.raises(DatasetFactoryError, match="overwrite=True"):
        api.import_scores(root, file, "mine")


def test_test_rows_and_some_attributes_are_enough_and_groups_hold(root, tmp_path):
    some = SCORES[DATA.split != "train"][NAMES[:4]]
    file = save(pd.concat([some[:1].rename({"1": "stranger"}), some]), tmp_path / "a.csv")
    result = api.import_scores(root, file, "mine", skip_missing=True)
    assert (result.splits, result.attributes) == (("test_seen", "test_unseen"), 4)
    np.testing.assert_allclose(
        Folder.open(root).labels("mine").align(some.index).scores, some, 1e-6
    )
    assert not api.validate(root).problems
    api.report(root)
    lead = f"{result.quality.overall.percent} of its {result.quality.overall.checked} answers agree"
    assert lead in (root / "report.html").read_text()
    with edit(root) as editor:
        vocabulary = editor.manifest.vocabulary.replace(one_of=[NAMES[:3]])
        editor.manifest = editor.manifest.replace(vocabulary=vocabulary)
    api.import_scores(root, file, "mine", skip_missing=True, overwrite=True)
    assert (Folder.open(root).labels("mine").attributes[:, :3].sum(axis=1) == 1).all()


def with_cell(value):
    frame = SCORES.astype(object)
    frame.loc["7", "attribute-3"] = value
    return frame


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (SCORES.drop(["17", "280"]), "no row for 2 .*: 17, 280"),
        (SCORES.rename({"5": "stranger"}), "stranger"),
        (SCORES.rename({"5": "4"}), "several rows for 4"),
        (SCORES.rename(columns={"attribute-2": "wings"}), "vocabulary lacks: 'wings'"),
        (with_cell(1.5), r"1.5 for 'attribute-3' of 7 \(line 8\)"),
        (with_cell(None), "nothing for 'attribute-3' of 7"),
        (with_cell("high"), "line 8: attribute-3 is 'high'"),
    ],
)
def test_bad_scores_are_named_and_change_nothing(original, tmp_path, frame, message):
    with pytest.raises(DatasetFactoryError, match=message):
        api.import_scores(original, save(frame, tmp_path / "a.csv"), "mine")
    assert list(Folder.open(original).manifest.configs) == ["default"]


def test_noisy_labels_become_a_config_to_learn_from(root, tmp_path):
    noisy = (SCORES > 0.5).astype(int)[DATA.split == "train"].drop("2")
    result = api.import_labels(root, save(shuffled(noisy), tmp_path / "a.csv"), "crowd")
    labels = Folder.open(root).labels("crowd")
    np.testing.assert_array_equal(labels.align(noisy.index).attributes, noisy)
    assert (labels.align(["1", "2"]).attributes == -1).all()
    assert (result.rows, result.quality.splits) == (len(noisy), ("train",))
    truth = TRUTH[noisy.index.astype(int) - 1]
    expected = metrics.f1_score(truth, noisy, average=None)
    np.testing.assert_allclose([row.f1 for row in result.quality.per_attribute], expected)
    assert not api.validate(root).problems
    assert api.annotate(root, "linear", source="crowd").rows == 300


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".npz"])
def test_own_signatures_and_features_equal_the_datasets(root, tmp_path, suffix):
    classes = pd.Index([f"kind+{c}" for c in range(20)], name="class")
    frames = {
        "signatures": pd.DataFrame(DATA.signatures, classes, NAMES),
        "features": pd.DataFrame(DATA.features, SCORES.index).rename(columns=str),
    }
    files = {k: save(v.sample(frac=1), tmp_path / f"{k}{suffix}") for k, v in frames.items()}
    own, usual = (api.evaluate_gzsl(root, **ESZSL, **given) for given in (files, {}))
    assert own.results["eszsl"].runs[0] == pytest.approx(usual.results["eszsl"].runs[0])
    for option, lost in (("signatures", "kind+3"), ("features", "3")):
        save(frames[option].drop(lost), files[option])
        with pytest.raises(DatasetFactoryError, match=r"no row for .*: (kind\+)?3\."):
            api.evaluate_gzsl(root, **ESZSL, **{option: files[option]})


def test_features_may_be_a_list_column_but_need_ids_and_no_pickle(root, tmp_path):
    file = tmp_path / "a.parquet"
    pd.DataFrame({"id": range(1, 301), "label": 0, "vector": list(DATA.features)}).to_parquet(file)
    own, usual = (api.evaluate_gzsl(root, **ESZSL, features=given) for given in (file, None))
    assert own.results == usual.results
    for arrays, message in (({}, "which image"), ({"ids": np.array(IDS, object)}, "objects")):
        np.savez(tmp_path / "a.npz", features=DATA.features, **arrays)
        with pytest.raises(DatasetFactoryError, match=message):
            api.evaluate_gzsl(root, **ESZSL, features=tmp_path / "a.npz")
