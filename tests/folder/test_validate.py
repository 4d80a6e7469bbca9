import base64
import json
import re
import shutil
import zlib

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dataset_factory as df
from dataset_factory.editing import edit
from dataset_factory.schemas.columns import arrow_schema
from dataset_factory.schemas.tables import check_table
from support import cli
from support.own_photos import jpeg, photo
from support.toy import make_toy


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    root = make_toy(tmp_path_factory.mktemp("toy") / "d")
    df.noise(root, 0.3)
    return root


@pytest.fixture
def root(original, tmp_path):
    return shutil.copytree(original, tmp_path / "d")


def shard(root, config="default"):
    return next(root.glob(f"data/{config}/train-*"))


def problems(root):
    return "\n".join(df.validate(root, strict=False).problems)


def edited(path, change):
    table = pq.read_table(path)
    rows = table.to_pylist()
    change(rows)
    return pa.Table.from_pylist(rows, table.schema)


def forge(root, config, change):
    """Edit the train rows, and keep hashes and names right."""
    sink = pa.BufferOutputStream()
    pq.write_table(table := edited(shard(root, config), change), sink)
    with edit(root) as editor:
        file = editor.add_file(config, "train-00000.parquet", sink.getvalue().to_pybytes())
        record = editor.manifest.config(config)
        splits = {**record.splits, "train": (file.replace(rows=len(table)),)}
        editor.put_config(config, record.replace(splits=splits))


def add_label(rows):
    rows[0]["attributes"][rows[0]["attributes"].index(0)] = 1


def test_a_truncated_shard_is_named(root):
    path = shard(root)
    path.write_bytes(path.read_bytes()[:-100])
    assert f"{path.name} is truncated" in cli("validate", root, ok=False).stderr


def test_a_missing_file_is_named(root):
    (path := next(root.glob("data/walr-0.3/*.csv"))).unlink()
    result = json.loads(cli("validate", root, "--json", ok=False).stdout)
    assert not result["valid"]
    assert f"{path.name} is missing" in result["problems"][0]


def test_a_flipped_byte_is_found(root):
    content = bytearray(shard(root).read_bytes())
    content[len(content) // 2] ^= 1
    shard(root).write_bytes(content)
    assert f"{shard(root).name} is changed" in problems(root)


def test_an_edited_label_is_named_by_file_and_row(root):
    pq.write_table(edited(shard(root), add_label), shard(root))
    found = problems(root)
    assert re.search(f"{shard(root).name} is .*changed", found)
    assert "not those of the class in 0-2" in found


@pytest.mark.parametrize(
    ("config", "change", "message"),
    [
        ("default", add_label, "not those of the class in 0-2"),
        ("walr-0.3", add_label, "don't follow from its parent: 0-2"),
        ("walr-0.3", list.pop, "rows of its parent are missing: 15-7"),
        ("default", lambda rows: rows[0].update(id="0-0"), "ids are repeated: 0-0"),
        ("default", lambda rows: rows[0].update(label=1), "unseen class is outside test_unseen"),
    ],
)
def test_edits_with_right_hashes_are_found(root, config, change, message):
    forge(root, config, change)
    assert message in problems(root)


def test_a_wrong_recorded_rate_is_found(root):
    with edit(root) as editor:
        config = editor.manifest.config("walr-0.3")
        provenance = config.provenance.replace(realised_walr=0.9)
        editor.put_config("walr-0.3", config.replace(provenance=provenance))
    assert "recorded WALR is 0.9" in problems(root)


def test_a_damaged_card_is_found_and_repaired(root):
    card = root / "README.md"
    card.write_text(card.read_text().replace("train-00000", "train-1"))
    assert "README.md" in problems(root)
    card.unlink()
    assert "README.md is missing" in problems(root)
    assert df.validate(root, repair_card=True).valid


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"attributes": [2] * 9}, "values from -1 to 1"),
        ({"attributes": [1] * 8}, "9 entries"),
        ({"attributes": [None] * 9}, "values from -1 to 1"),
        ({"attributes": [0] * 9}, "point at positive labels"),
        ({"label": 18}, "be a class"),
        ({"locations": [{"attribute": 0, "x": 1.5, "y": 0}]}, "x from 0 to 1"),
        ({"locations": [{"attribute": 9, "x": 0, "y": 0}]}, "attribute from 0 to 8"),
        ({"image": {"path": "a.png"}}, "embedded bytes"),
        ({"locations": None}, "have a value"),
    ],
)
def test_the_table_schema_names_rule_and_row(original, change, message):
    table = edited(shard(original), lambda rows: rows[1].update(change)).drop_columns("answers")
    table = table.cast(arrow_schema(table.column_names))
    with pytest.raises(df.DatasetFactoryError, match=f"{message}, but doesn't in 0-3\\."):
        check_table(table, df.Folder.open(original).manifest, 9, "here")


def flip_pixels(rows):
    content = rows[0]["image"]["bytes"]
    middle = len(content) // 2
    rows[0]["image"]["bytes"] = content[:middle] + bytes(8) + content[middle + 8 :]


def end_the_pixels_early(rows):
    """The checksums are right, but the header promises more lines than there are."""
    content = bytearray(rows[0]["image"]["bytes"])
    content[23] += 1
    content[29:33] = zlib.crc32(content[12:29]).to_bytes(4)
    rows[0]["image"]["bytes"] = bytes(content)


def as_base64(rows):
    rows[0]["image"]["bytes"] = base64.b64encode(rows[0]["image"]["bytes"])


def cut_a_jpeg_short(rows):
    rows[0]["image"]["bytes"] = jpeg(photo(0))[:-500]


@pytest.mark.parametrize("damage", [flip_pixels, end_the_pixels_early, as_base64, cut_a_jpeg_short])
def test_an_image_that_does_not_decode_is_named(root, damage):
    forge(root, "default", damage)
    assert "`image` can't be decoded in 0-2." in problems(root)
