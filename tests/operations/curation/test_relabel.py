import numpy as np
import pytest

import dataset_factory as df
from support.folders import rows, visible
from support.own_photos import NAMES, write_csv

SUSPECTS = ["id", "split", "attribute", "given", "suggested", "probability", "instead"]


@pytest.fixture
def relabel(tmp_path):
    def relabel(root, *lines, **options):
        """The labels of the rows that changed, by id."""
        before = rows(root)
        df.relabel(root, write_csv(tmp_path / "changes.csv", *lines), **options)
        assert df.validate(root).valid
        return {i: row["attributes"] for i, row in rows(root).items() if row != before[i]}

    return relabel


def test_only_the_cells_that_a_file_names_change(own, relabel):
    lines = ["image", "striped", "shiny"], ["0.jpg", 1, ""], ["1.JPG", "?", ""], ["3", "", ""]
    assert relabel(own, *lines) == {"0.jpg": [1, 0, 0, 1, -1], "1.jpg": [0, 1, 0, -1, -1]}
    assert relabel(own, *lines) == {}
    assert len(df.info(own).history) == 1


def test_a_new_value_of_a_group_takes_the_old_ones_place(own, relabel):
    assert relabel(own, ["image", "colour"], ["0.jpg", "blue"]) == {"0.jpg": [0, 0, 1, 0, -1]}
    lost = relabel(own, ["image", "colour::green"], ["1.jpg", 0])
    assert lost == {"1.jpg": [-1, 0, -1, 1, -1]}


def test_suspects_change_only_where_the_audit_suggests_it(own, relabel):
    lines = [
        ["0.jpg", "train", "colour::red", 1, 0, 0.9, "colour::blue"],
        ["1.jpg", "train", "striped", 1, 0, 0.8, "shiny"],
        ["3.jpg", "train", "colour::red", 1, 1, 0.3, "colour::green"],
    ]
    relabel(own, ["image", "colour"], ["3.jpg", "blue"])
    assert relabel(own, SUSPECTS, *lines) == {"0.jpg": [0, 0, 1, 0, -1], "1.jpg": [0, 1, 0, 0, -1]}


def test_an_attribute_that_gets_its_first_labels_becomes_seen(own, relabel):
    relabel(own, ["image", "shiny"], ["2.jpg", 1])
    assert df.info(own).configs["default"].seen_attributes == NAMES[:4]  # a test row
    relabel(own, ["image", "shiny"], ["0.jpg", 0])
    assert df.info(own).configs["default"].seen_attributes == NAMES


def test_an_attribute_whose_labels_are_held_back_stays_novel(toy, relabel):
    before = df.Folder.open(toy).manifest.vocabulary
    assert relabel(toy, ["id", before.novel[0]], ["3-2", 1])
    assert df.Folder.open(toy).manifest.vocabulary == before


def test_new_names_are_slips_unless_they_are_asked_for(own, relabel, load):
    files, lines = visible(own), (["image", "colour", "dotted"], ["0.jpg", "teal", 1])
    with pytest.raises(df.DatasetFactoryError, match="new_names=True"):
        relabel(own, *lines)
    with pytest.raises(df.DatasetFactoryError, match="no class 'd'"):
        relabel(own, ["image", "class"], ["0.jpg", "d"])
    assert visible(own) == files
    changed = relabel(own, *lines, new_names=True)
    vocabulary = df.Folder.open(own).manifest.vocabulary
    labels = dict(zip(vocabulary.names, changed["0.jpg"], strict=True))
    assert (labels["colour::red"], labels["colour::teal"], labels["dotted"]) == (0, 1, 1)
    assert changed["1.jpg"] == [0, 1, 0, 1, -1, 0, -1]
    assert vocabulary.one_of == ((*NAMES[:3], "colour::teal"),)
    assert len(load(own, split="train")[0]["attributes"]) == 7
    df.noise(own, 0.1)
    df.undo(own)
    assert visible(own) == files


def test_a_class_changes_in_every_config_but_not_across_splits(own, relabel):
    files = visible(own)
    with pytest.raises(df.DatasetFactoryError, match="keep their splits"):
        relabel(own, ["image", "class"], ["0.jpg", "c"])
    relabel(
        own, ["image", "class", "split"], ["0.jpg", "B", "test"], ["1.jpg", "d", ""], new_names=True
    )
    noisy = rows(own, "walr-0.3")
    assert [(noisy[i]["label"], noisy[i]["split"]) for i in ("0.jpg", "1.jpg")] == [
        (1, "train"),
        (3, "train"),
    ]
    df.undo(own)
    assert visible(own) == files


def test_a_dataset_without_classes_can_get_some(original_own, tmp_path, relabel):
    source, root = original_own.parent, tmp_path / "plain"
    df.import_folder(source / "photos", root, labels=source / "labels.csv", ignore=["class"])
    files = visible(root)
    relabel(root, ["image", "class"], ["0.jpg", "x"], ["1.jpg", "y"], new_names=True)
    assert df.info(root).classes == ("x", "y")
    assert [rows(root)[f"{n}.jpg"]["label"] for n in range(3)] == [0, 1, -1]
    df.undo(root)
    assert visible(root) == files


def test_on_cub_a_new_label_sits_at_its_keypoints(cub, relabel):
    folder, before = df.Folder.open(cub), rows(cub)["10"]
    vocabulary, matrix = folder.manifest.vocabulary, folder.class_matrix()
    column = next(
        i
        for i, a in enumerate(vocabulary.attributes)
        if a.part == "crown" and not before["attributes"][i]
    )
    relabel(cub, ["image", vocabulary.names[column]], [before["file_name"], 1])
    after, crown = rows(cub)["10"], before["keypoints"][vocabulary.keypoints.index("crown")]
    point = {"attribute": column, "x": crown["x"], "y": crown["y"]}
    assert after["locations"] == [*before["locations"], point]
    assert after["certainties"][column] == 0
    np.testing.assert_array_equal(df.Folder.open(cub).class_matrix(), matrix)
    relabel(cub, ["image", "part", "x", "y"], ["10", "crown", 0.5, 0.25])
    moved = [at for at in rows(cub)["10"]["locations"] if at["attribute"] == column]
    assert moved == [{"attribute": column, "x": 0.5, "y": 0.25}]


@pytest.mark.parametrize("dataset", ["own", "cub", "released"])
def test_an_export_changes_nothing(dataset, request, tmp_path):
    root = request.getfixturevalue(dataset)
    df.export_csv(root, tmp_path / "export.csv")
    assert df.relabel(root, tmp_path / "export.csv").id is None


def test_edited_renders_can_be_corrupted_exported_and_shown(released, relabel, tmp_path):
    name, row = next(iter(rows(released).items()))
    names = df.info(released).configs["default"].attributes
    lost, gained = row["attributes"].index(1), row["attributes"].index(0)
    assert relabel(released, ["id", names[lost], names[gained]], [name, 0, 1])
    df.noise(released, 0.3)
    assert df.validate(released).valid
    df.export_coco(released, tmp_path / "coco")
    df.report(released, out=tmp_path / "report.html")
    assert "stale" in (tmp_path / "report.html").read_text().lower()


def test_the_name_of_a_removed_row_never_labels_another_photo(tmp_path):
    rows = [{"id": name, "attributes": [0], "split": "train"} for name in ("17", "18", "march/17")]
    path = df.write_dataset(tmp_path / "shoes", rows, vocabulary=["boot"]).root
    df.remove(path, ["17"])
    (tmp_path / "old.csv").write_text("id,boot\n17,1\n18,1\n")
    with pytest.raises(df.DatasetFactoryError, match="17"):
        df.relabel(path, tmp_path / "old.csv")
    df.relabel(path, tmp_path / "old.csv", skip_missing=True)
    assert df.Folder.open(path).labels().attributes.tolist() == [[1], [0]]
