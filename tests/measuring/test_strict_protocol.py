"""No tested image reaches a signature or a fitted model."""

import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import dataset_factory as api
from dataset_factory import Folder
from dataset_factory.editing import create
from dataset_factory.evaluation.forest import ZeroShotForest
from dataset_factory.evaluation.gzsl import score_gzsl
from dataset_factory.measuring.gzsl_inputs import image_features
from support.annotating import BACKBONE
from support.gzsl import Ridge
from support.read_only import read_only
from support.toy import make_toy


def published(root, name):
    folder = Folder.open(root)
    return pd.read_csv(folder.path(folder.manifest.config("factored").extras[name]), index_col=0)


@pytest.fixture(scope="module")
def roots(tmp_path_factory):
    """A dataset, and its twin in which each tested row has a train row's image and labels."""
    home = tmp_path_factory.mktemp("strict")
    first = Folder.open(make_toy(home / "first", per_class=6))
    api.annotate(first.root, backbone=BACKBONE)
    describing = set(published(first.root, "signature-images.csv").index)
    other = next(first.batches(splits=["train"]))[1].to_pylist()[0]
    other = {column: other[column] for column in ("image", "attributes", "locations")}

    def replaced(split, table):
        kept = describing if split != "train" else set(table["id"].to_pylist())
        rows = [row if row["id"] in kept else row | other for row in table.to_pylist()]
        return split, pa.Table.from_pylist(rows, table.schema)

    with create(home / "twin", first.manifest.replace(configs={}, assets={})) as editor:
        rows = (replaced(*batch) for batch in first.batches())
        editor.add_config("default", rows, first.manifest.config("default").provenance)
    shutil.copytree(first.cache / "features", editor.folder.cache / "features")
    api.annotate(home / "twin", backbone=BACKBONE)
    return first.root, home / "twin"


def learned_from(root, config, **options):
    """All that the final model of a GZSL method is given."""
    tasks = []

    class Spy(Ridge):
        def _train(self, task, settings):
            tasks.append(task)
            return super()._train(task, settings)

    api.evaluate_gzsl(root, config, methods=[Spy], seeds=1, backbone=BACKBONE, **options)
    return np.r_[tasks[-1].features.ravel(), tasks[-1].signatures.ravel(), tasks[-1].labels]


@pytest.mark.parametrize("protocol", ["strict", "paper"])
@pytest.mark.parametrize(
    ("config", "signatures"), [("factored", None), ("factored", "labels"), ("default", None)]
)
def test_only_the_papers_protocol_learns_from_tested_images(roots, config, signatures, protocol):
    found = (learned_from(r, config, signatures=signatures, protocol=protocol) for r in roots)
    assert np.allclose(*found, atol=1e-5) == (protocol == "strict")


@pytest.mark.parametrize("protocol", ["strict", "paper"])
def test_the_forest_has_the_same_leak_and_the_same_cure(roots, tmp_path, protocol):
    options = {"methods": "signature", "trees": 2, "seeds": 1, "threshold": 0.6}
    scores = np.random.default_rng(0).random((50, 9))
    found = [
        api.evaluate_forest(root, protocol=protocol, save=tmp_path / root.name, **options).saved[0]
        for root in roots
    ]
    answers = (ZeroShotForest.load(file).decision_function(scores) for file in found)
    assert np.allclose(*answers) == (protocol == "strict")


def test_the_published_signatures_are_those_that_are_used(roots):
    first, twin = (published(root, "signatures.csv") for root in roots)
    pd.testing.assert_frame_equal(first, twin, atol=1e-5)
    folder = Folder.open(roots[0])
    rows = folder.labels()
    rows = rows.take(~np.isin(rows.ids, published(roots[0], "signature-images.csv").index))
    features = image_features(folder, rows.ids, BACKBONE).matrix
    options = {"methods": ["eszsl"], "seeds": 1}
    expected = score_gzsl(features, rows.label, rows.split, first.to_numpy(), **options)
    found = api.evaluate_gzsl(folder.root, "factored", backbone=BACKBONE, **options)
    assert found.results == expected
    assert found.tested == 13 * 2 + 5 * 3


def test_the_papers_protocol_takes_the_class_matrix_and_every_test_image(roots):
    folder, options = Folder.open(roots[0]), {"methods": ["eszsl"], "seeds": 2}
    rows = folder.labels()
    features = image_features(folder, rows.ids, BACKBONE).matrix
    expected = score_gzsl(
        features, rows.label, rows.split, folder.class_matrix("factored"), **options
    )
    options |= {"protocol": "paper", "signatures": "labels", "backbone": BACKBONE}
    assert api.evaluate_gzsl(folder.root, "factored", **options).results == expected


def test_a_read_only_folder_is_evaluated_and_exported(roots, tmp_path, monkeypatch, capsys):
    root = shutil.copytree(roots[0], tmp_path / "copy")
    for file in root.rglob("pooled-*"):
        file.unlink()
    monkeypatch.setenv("DATASET_FACTORY_CACHE", str(tmp_path / "cache"))
    with read_only(root):
        assert api.evaluate_gzsl(root, methods="eszsl", seeds=1, backbone=BACKBONE).tested
        assert "not saved" in capsys.readouterr().err
        assert api.export_xlsa(root, tmp_path / "out", backbone=BACKBONE).rows == 108
        with pytest.raises(api.DatasetFactoryError, match="can't be written: Read-only"):
            api.export_xlsa(root, root / "out", backbone=BACKBONE)
        with pytest.raises(api.DatasetFactoryError, match="can't be written: Read-only"):
            api.sweep(root, backbone=BACKBONE)
