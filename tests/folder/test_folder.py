import errno
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import datasets
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dataset_factory as df
from dataset_factory.editing import claimed, edit
from dataset_factory.folder import class_matrix, shards
from dataset_factory.schemas.columns import COLUMNS, arrow_schema, card_features
from dataset_factory.schemas.labels import Labels
from dataset_factory.schemas.manifest import FileRecord
from support import cli
from support.folders import visible
from support.toy import make_toy


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return make_toy(tmp_path_factory.mktemp("toy") / "d")


@pytest.fixture
def root(original, tmp_path):
    return shutil.copytree(original, tmp_path / "d")


def test_the_card_and_the_files_declare_the_same_features():
    from_card = datasets.Features._from_yaml_list(card_features(arrow_schema(COLUMNS), ["a", "1"]))
    assert from_card == datasets.Features.from_arrow_schema(arrow_schema(COLUMNS, ["a", "1"]))
    assert from_card["mask"] == datasets.Image()


def test_a_moved_folder_loads_with_images_and_classes(root, tmp_path, load):
    loaded = load(root.rename(tmp_path / "elsewhere"))
    assert loaded.num_rows == {"train": 78, "test_seen": 26, "test_unseen": 40}
    assert loaded["train"][0]["image"].size == (96, 96)
    assert loaded["train"].features["label"].names[3] == "class-3"


def test_datasets_never_returns_old_rows(root, tmp_path, load):
    first = list(load(root)["train"]["locations"])
    shutil.rmtree(root)
    again = list(load(make_toy(root, seed=1))["train"]["locations"])
    namesake = list(load(make_toy(tmp_path / "other" / "d", seed=2))["train"]["locations"])
    assert first != again != namesake != first


def test_the_same_rows_give_the_same_files(root, tmp_path):
    assert visible(make_toy(tmp_path / "twin" / "d")) == visible(root)


def test_row_groups_and_shards_are_bounded(tmp_path, monkeypatch, load):
    monkeypatch.setattr(shards, "GROUP_BYTES", 5_000)
    monkeypatch.setattr(shards, "SHARD_BYTES", 15_000)
    folder = df.Folder.open(make_toy(tmp_path / "d"))
    files = folder.manifest.configs["default"].splits["train"]
    assert len(files) > 1
    assert all(table.nbytes <= 5_000 for _, table in folder.batches())
    assert pq.read_metadata(folder.path(files[0])).row_group(0).column(0).has_offset_index
    assert len(set(load(folder.root)["train"]["id"])) == 78


@pytest.mark.parametrize("name", ["README.md", "manifest.json", "data/notes.txt"])
def test_a_folder_with_other_files_is_left_alone(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("{}")
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(df.DatasetFactoryError, match=r"other files|not a dataset-factory manifest"):
        make_toy(tmp_path)
    assert sorted(tmp_path.rglob("*")) == before


def test_a_change_keeps_the_users_files(root):
    (root / "data/default/notes.txt").write_text("mine")
    (root / "data/default/notes-0123456789abcdef.txt").write_text("mine")
    df.noise(root, 0.1)
    assert len(list(root.glob("data/default/notes*"))) == 2


def test_a_full_disk_changes_nothing(root, monkeypatch):
    before = visible(root)
    real, calls = os.fsync, []

    def fsync(descriptor):
        calls.append(descriptor)
        if len(calls) > 1:
            raise OSError(errno.ENOSPC, "No space left on device")
        real(descriptor)

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space"):
        df.noise(root, 0.2)
    assert visible(root) == before


KILLED_AT_EACH_RENAME = """
import os, pathlib, shutil, sys
import dataset_factory as df, pandera.pyarrow
from dataset_factory.operations import noise

real, root = pathlib.Path.replace, pathlib.Path(sys.argv[1])
for fatal in range(100):
    copy = shutil.copytree(root, root.parent / f"killed-{fatal}")
    if (child := os.fork()) == 0:
        steps = iter(range(fatal))
        def replace(path, target):
            if next(steps, None) is None:
                os._exit(9)
            return real(path, target)
        pathlib.Path.replace = replace
        df.noise(copy, 0.4)
        os._exit(0)
    if os.waitpid(child, 0)[1] == 0:
        break
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_writer_killed_at_any_step_leaves_a_loadable_folder(root, load):
    subprocess.run([sys.executable, "-c", KILLED_AT_EACH_RENAME, root], check=True)
    df.noise(root, 0.4)
    copies = sorted(root.parent.glob("killed-*"))
    assert len(copies) > 4
    for copy in copies:
        for config in datasets.get_dataset_config_names(str(copy)):
            assert len(load(copy, config, split="train")) == 78
        assert df.validate(copy).valid
        df.noise(copy, 0.4)
        assert visible(copy) == visible(root)


def test_two_writers_both_land(root):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda rate: cli("noise", root, "--walr", rate), [0.1, 0.2]))
    assert set(df.info(root).configs) == {"default", "walr-0.1", "walr-0.2"}
    assert df.validate(root).valid


@pytest.mark.parametrize(
    "name", ["default", "DEFAULT", "../x", "a b", "", "aux", "NUL.v2", "com1", "Assets"]
)
def test_unsafe_config_names_are_refused(root, name):
    with pytest.raises(df.DatasetFactoryError), edit(root) as editor:
        editor.check_name(name)


@pytest.mark.parametrize(
    "path", ["../x", "/etc/passwd", "data/../x", "data/a/../../x", "README.md"]
)
def test_a_manifest_names_no_file_outside_data(path):
    with pytest.raises(ValueError, match="pattern"):
        FileRecord(path=path, sha256="0" * 64, size=1)


def test_a_newer_format_asks_for_an_upgrade(root):
    manifest = root / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"format_version": 3', '"format_version": 99'))
    with pytest.raises(df.DatasetFactoryError, match="Upgrade"):
        df.info(root)


def test_the_class_matrix_is_exact_and_holds_no_formula(tmp_path):
    matrix = np.array([[1 / 3, np.nan], [-0.5, 0.0]])
    content = class_matrix.to_csv(matrix, ["=1+1", "a,\nb"], ["@x", "y"])
    Path(tmp_path / "m.csv").write_bytes(content)
    np.testing.assert_array_equal(class_matrix.from_csv(tmp_path / "m.csv"), matrix)
    assert content.startswith(b"class,'@x,y\r\n'=1+1,")


@given(st.lists(st.integers(0, 143), max_size=20), st.sets(st.integers(0, 8), min_size=1))
def test_taking_and_selecting_labels_agrees_with_plain_lists(original, rows, columns):
    folder, columns = df.Folder.open(original), sorted(columns, reverse=True)
    plain = [row for _, t in folder.batches(columns=["id", "locations"]) for row in t.to_pylist()]
    labels = folder.labels()
    taken = labels.take(np.array(rows, int)).select(labels.names[c] for c in columns)
    assert taken.columns()["locations"].to_pylist() == [
        [
            {**at, "attribute": columns.index(at["attribute"])}
            for at in plain[r]["locations"]
            if at["attribute"] in columns
        ]
        for r in rows
    ]
    if rows:
        table = pa.table({"id": taken.ids, "label": taken.label, **taken.columns()})
        assert (Labels.from_table(table, taken.names, "train").attributes == taken.attributes).all()


def test_a_relative_path_may_hold_a_colon(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_toy("run-10:56", per_class=3)
    df.remove("run-10:56", "3-2")
    df.undo("run-10:56")
    assert df.validate("run-10:56").rows == 54


def test_a_clone_with_other_line_ends_is_the_same_dataset(root):
    matrix = df.Folder.open(root).class_matrix()
    for file in root.glob("data/*/*.csv"):
        file.write_bytes(file.read_bytes().replace(b"\r\n", b"\n"))
    for file in (root / "README.md", root / "manifest.json"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert df.validate(root).valid
    np.testing.assert_array_equal(df.Folder.open(root).class_matrix(), matrix)
    df.rename(root, "red square", "red block")
    assert len(list(root.glob("data/default/*.csv"))) == 1


def test_a_path_that_datasets_takes_for_a_pattern_is_named_first(tmp_path, capsys):
    root = tmp_path / "set [v2]"
    with pytest.raises(KeyboardInterrupt), claimed(root):
        assert "to_datasets" in capsys.readouterr().err
        raise KeyboardInterrupt
    loaded = df.Folder.open(make_toy(root, per_class=3)).to_datasets()
    assert loaded["train"][0]["image"].size == (96, 96)
    assert "to_datasets" in df.validate(root).notes[0]


def test_a_failed_start_lets_go_of_the_lock_before_removing_it(tmp_path, monkeypatch):
    """Windows can't delete a file that is open."""
    held, unlink = [], Path.unlink

    def watched(path, **options):
        if path.name == "lock" and path.exists():
            held.append(str(path) in [file.path for file in psutil.Process().open_files()])
        unlink(path, **options)

    monkeypatch.setattr(Path, "unlink", watched)
    with pytest.raises(KeyboardInterrupt), claimed(tmp_path / "new"):
        raise KeyboardInterrupt
    assert held and not any(held)
    assert not (tmp_path / "new").exists()


def test_the_clean_up_follows_no_link_and_trusts_no_hidden_file(root, tmp_path):
    before, mine = visible(root), tmp_path / "mine"
    mine.mkdir()
    (mine / "thesis.txt").write_text("mine")
    (root / ".dataset-factory/drafts").symlink_to(mine)
    (root / ".dataset-factory/pending.json").write_text('{"configs": {}')
    listed = ["../mine/thesis.txt", str(mine / "thesis.txt"), *before]
    (root / ".dataset-factory/touched.txt").write_text("\n".join(listed))
    assert df.validate(root).valid
    assert (mine / "thesis.txt").read_text() == "mine"
    assert visible(root) == before


def test_a_copy_of_one_of_our_files_is_the_users(root):
    shard = next(root.glob("data/default/train-*"))
    (root / "data/backup").mkdir()
    backup = Path(shutil.copy(shard, root / "data/backup"))
    df.remove(root, "3-2")
    assert backup.exists() and not shard.exists()


def test_info_shows_the_attribute_names(root):
    shown = cli("info", root).stdout
    assert all(name in shown for name in df.info(root).configs["default"].attributes)
