import numpy as np
import pytest
from scipy.io import loadmat, savemat

import dataset_factory as api
from dataset_factory import DatasetFactoryError, Folder
from dataset_factory.operations.import_xlsa import SUN10
from support.gzsl import problem, write_xlsa

DATA = problem()


@pytest.fixture
def imported(tmp_path):
    def run(data=None, options=None, **changes):
        api.import_xlsa(
            write_xlsa(tmp_path / "xlsa", data, **changes), tmp_path / "data", **options or {}
        )
        return Folder.open(tmp_path / "data")

    return run


def test_an_import_loads_validates_and_holds_the_files_values(imported, load):
    folder = imported()
    assert not api.validate(folder.root).problems
    row = load(folder.root)["test_unseen"][0]
    assert (row["id"], row["label"], row["file_name"]) == ("241", 16, "c16/240.jpg")
    np.testing.assert_array_equal(row["features"], DATA.features[240])
    assert row["attributes"] == DATA.signatures[16].tolist()
    np.testing.assert_array_equal(folder.class_matrix(), DATA.signatures)
    assert [c.detector for c in folder.manifest.classes] == ["validation"] * 3 + ["train"] * 13 + [
        "none"
    ] * 4


def test_export_then_import_gives_the_same_dataset_and_results(imported, tmp_path):
    soft = 100 * (DATA.signatures * 0.7 + np.random.default_rng(0).random((20, 10)) * 0.3)
    soft[4, 2] = soft[18, 0] = -1
    first = imported(
        problem(noise=3), original_att=soft.T, att=soft.T / np.linalg.norm(soft, axis=1)
    )
    assert np.argwhere(np.isnan(first.class_matrix())).tolist() == [[4, 2], [18, 0]]
    api.export_xlsa(first.root, tmp_path / "out")
    api.import_xlsa(tmp_path / "out", tmp_path / "again")
    second = Folder.open(tmp_path / "again")
    assert second.manifest.classes == first.manifest.classes
    assert second.manifest.config("default").files == first.manifest.config("default").files
    results = [
        api.evaluate_gzsl(f.root, methods=["eszsl", "ale"], seeds=1) for f in (first, second)
    ]
    assert results[0] == results[1]


def test_an_export_is_laid_out_as_the_fields_code_expects(imported, tmp_path):
    folder = imported()
    api.export_xlsa(folder.root, tmp_path / "out")
    images, splits = (loadmat(tmp_path / "out" / name) for name in ("res101.mat", "att_splits.mat"))
    rows = splits["test_unseen_loc"].squeeze() - 1
    np.testing.assert_array_equal(images["features"].T[rows], DATA.features[240:])
    np.testing.assert_array_equal(images["labels"].squeeze()[rows] - 1, DATA.labels[240:])
    np.testing.assert_allclose(np.linalg.norm(splits["att"], axis=0), np.ones(20))
    assert sorted(np.r_[splits["train_loc"], splits["val_loc"]]) == sorted(splits["trainval_loc"])
    assert splits["allclasses_names"][3, 0][0] == "kind+3"
    with pytest.raises(DatasetFactoryError, match="`overwrite=True`"):
        api.export_xlsa(folder.root, tmp_path / "out")


@pytest.mark.parametrize(
    ("edition", "rows", "validation_classes"),
    [
        ("cub_2020", [7057, 1764, 2967], 50),
        ("cub_2019", [7057, 1764, 2967], 37),
        ("awa1_2018", [19832, 4958, 5685], 13),
    ],
)
def test_each_edition_of_the_split_file_imports(
    edition, rows, validation_classes, real_data, tmp_path
):
    """The feature files are not at hand, so labels are made up to fit each file's splits."""
    file = real_data / "splits" / edition / "att_splits.mat"
    splits = loadmat(file)
    classes = splits["att"].shape[1]
    unseen = 50 if classes == 200 else 10
    labels = np.zeros(sum(rows), int)
    for name in ("trainval_loc", "test_seen_loc"):
        at = splits[name].ravel() - 1
        labels[at] = np.arange(len(at)) % (classes - unseen)
    if "val_loc" in splits:
        train, held = splits["trainval_loc"].ravel() - 1, splits["val_loc"].ravel() - 1
        labels[train] = validation_classes + np.arange(len(train)) % (
            classes - unseen - validation_classes
        )
        labels[np.intersect1d(train, held)] %= validation_classes
    labels[splits["test_unseen_loc"].ravel() - 1] = classes - 1 - np.arange(rows[2]) % unseen
    savemat(tmp_path / "res101.mat", {"features": np.ones((2, len(labels))), "labels": labels + 1})
    api.import_xlsa(tmp_path, tmp_path / "data", splits=file)
    folder = Folder.open(tmp_path / "data")
    assert list(folder.manifest.config("default").rows.values()) == rows
    assert sum(c.detector == "validation" for c in folder.manifest.classes) == validation_classes
    original = splits["original_att"].T
    np.testing.assert_allclose(
        folder.class_matrix(), np.where(original < 0, np.nan, original / 100)
    )


def test_att_is_used_where_it_is_not_the_normalised_original(imported):
    embedding = np.random.default_rng(0).normal(size=(10, 20))
    np.testing.assert_array_equal(imported(att=embedding).class_matrix(), embedding.T)


def test_minus_one_is_absent_in_a_matrix_of_ones_and_minus_ones(imported):
    signs = 2 * DATA.signatures.T - 1
    folder = imported(original_att=signs, att=signs / 10**0.5)
    np.testing.assert_allclose(folder.class_matrix(), signs.T / 10**0.5)


def test_a_class_without_images_is_left_out_with_a_note(imported, capsys):
    rows = DATA.labels != 17
    folder = imported(
        DATA._replace(
            features=DATA.features[rows], labels=DATA.labels[rows], split=DATA.split[rows]
        )
    )
    assert "no images, and are left out: kind+17" in capsys.readouterr().err
    np.testing.assert_array_equal(folder.class_matrix(), np.delete(DATA.signatures, 17, axis=0))
    assert folder.manifest.class_names[folder.labels().label[-1]] == "kind+19"


@pytest.mark.parametrize(
    "spell", [lambda n: n.replace(" ", "_").replace("/", "_"), lambda n: f"{n[0]}/{n}"]
)
def test_the_forest_papers_sun_classes_can_be_the_unseen_ones(imported, spell):
    names = [*map(spell, SUN10), "inn_outdoor", *(f"scene_{i}" for i in range(9))]
    folder = imported(options={"unseen_classes": "sun10"}, allclasses_names=np.array(names, object))
    assert [c.seen for c in folder.manifest.classes] == [False] * 10 + [True] * 10
    assert folder.manifest.config("default").rows == {
        "train": 120,
        "test_seen": 30,
        "test_unseen": 150,
    }


def test_attribute_names_may_be_numbered(imported, tmp_path):
    file = tmp_path / "predicates.txt"
    file.write_bytes("".join(f"  {i + 1}\t{i + 2} legs\r\n" for i in range(10)).encode("utf-8-sig"))
    assert imported(options={"attribute_names": file}).manifest.vocabulary.names[:2] == (
        "2 legs",
        "3 legs",
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"features": np.where(np.arange(300) == 41, np.nan, DATA.features.T)}, "for image 42"),
        ({"features": np.full((3, 300), 1e300)}, "infinite"),
        ({"features": np.ones((3, 7))}, "300 labels"),
        ({"features": "text"}, "matrix of real numbers"),
        ({"labels": DATA.labels}, "from 1 to 20"),
        ({"labels": None}, "no variable 'labels'"),
        ({"labels": np.ones(300)}, "can't be in another split"),
        ({"test_unseen_loc": [[999]]}, "one dataset"),
        ({"allclasses_names": np.array(["a"] * 20, object)}, "repeated names: a"),
        ({"options": {"unseen_classes": "sun10"}}, "is for SUN"),
        ({"options": {"features": "vgg.mat"}}, "att_splits.mat, res101.mat"),
    ],
)
def test_a_bad_file_is_named_and_nothing_is_left_behind(imported, tmp_path, changes, message):
    with pytest.raises(DatasetFactoryError, match=message):
        imported(**changes)
    assert not (tmp_path / "data").exists()


def test_a_v73_file_gets_the_remedy(tmp_path):
    source = write_xlsa(tmp_path / "xlsa")
    header = b"MATLAB 7.3 MAT-file, HDF5 schema 1.00 .".ljust(124) + b"\x00\x02IM"
    (source / "res101.mat").write_bytes(header.ljust(512, b"\0") + b"\x89HDF\r\n\x1a\n")
    with pytest.raises(DatasetFactoryError, match=r"v7\.3.*'-v7'"):
        api.import_xlsa(source, tmp_path / "data")
