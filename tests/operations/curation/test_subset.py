from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import dataset_factory as df
from dataset_factory import DatasetFactoryError, Folder
from dataset_factory.operations.curation.choosing_rows import balanced
from dataset_factory.sources.vocabulary.reading import as_vocabulary
from support.annotating import image_files, run_here
from support.answers import from_answers

VOCABULARY = as_vocabulary(
    {
        "questions": {
            "colour": ["red", "blue", "green"],
            "pattern": {"options": ["dots", "stripes"], "multiple": True},
            "worn": {"only_for": {"colour": ["red"]}},
        }
    }
)
ANSWERS = [("red", "dots; stripes", "yes")] * 2 + [("red", "stripes", "no")] * 6
ANSWERS += [("blue", "none of these", "not applicable")] * 3 + [(None, None, None)] * 4


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    labels = from_answers(np.array(ANSWERS, object), VOCABULARY)
    rows = [
        {"id": f"{n}.png", "image": Image.new("RGB", (8, 8), (n, 0, 0)), "attributes": own}
        for n, own in enumerate(labels)
    ]
    root = df.write_dataset(tmp_path_factory.mktemp("shop") / "d", rows, vocabulary=VOCABULARY).root
    df.annotate(root, "score-noise", eta=0.01, name="model")
    return Folder.open(root)


def numbers(result):
    return sorted(int(row.removesuffix(".png")) for row in Folder.open(result).labels().ids)


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        (["colour=blue"], [8, 9, 10]),
        (["colour=blue", "colour=", "colour=green"], [8, 9, 10, 11, 12, 13, 14]),
        ({"pattern": "stripes", "worn": ["yes", "not applicable"]}, [0, 1]),
        ({"pattern": "none of these"}, [8, 9, 10]),
    ],
)
def test_where_takes_the_photos_with_one_of_the_answers_to_each_question(
    shop, tmp_path, where, expected
):
    assert numbers(df.subset(shop, tmp_path / "s", where=where)) == expected


def test_a_balanced_subset_is_a_whole_dataset_that_knows_no_other_photo(shop, tmp_path, capsys):
    run_here("subset", shop.root, out := tmp_path / "s", "--balance", "colour", "--config", "model")
    assert "blue: 3\n  red: 3" in capsys.readouterr().out
    made = Folder.open(out)
    assert df.validate(out).rows == 6 and not made.manifest.stale_configs
    assert Counter(made.to_pandas("model")["colour"]) == {"red": 3, "blue": 3}
    ids = made.labels().ids
    for config in ("default", "model"):
        ours, theirs = made.labels(config), shop.labels(config).align(ids)
        assert np.array_equal(ours.attributes, theirs.attributes)
        assert np.array_equal(ours.split, theirs.split)
    assert image_files(out).items() <= image_files(shop.root).items()
    assert "A subset of 6 of the 15 photos" in (out / "README.md").read_text()


def test_a_count_is_drawn_by_the_seed_and_never_spoils_the_balance(shop, tmp_path):
    first, again, other = (
        numbers(df.subset(shop, tmp_path / name, count=5, seed=seed))
        for name, seed in (("a", 0), ("b", 0), ("c", 1))
    )
    assert len(first) == 5 and first == again != other
    assert df.subset(shop, tmp_path / "d", balance="worn", count=99).answers == {"no": 2, "yes": 2}


def test_a_subset_of_a_linked_dataset_links_too_and_keeps_columns(shop, tmp_path):
    (photos := tmp_path / "photos").mkdir()
    for name, content in image_files(shop.root).items():
        (photos / name).write_bytes(content)
    table = shop.to_pandas()[["colour"]].assign(shelf=[1, 2, 3] * 5).reset_index(names="image")
    df.import_folder(photos, tmp_path / "linked", labels=table, link=True, keep=["shelf"])
    made = Folder.open(df.subset(tmp_path / "linked", tmp_path / "a/s", where=["shelf=2"]))
    assert made.to_pandas()["shelf"].tolist() == [2] * 5 and df.validate(made).rows == 5
    assert image_files(made.root).items() <= image_files(shop.root).items()
    assert made.manifest.photo_folders and len(made.links.table) == 5


@given(st.lists(st.integers(1, 6), min_size=1, max_size=4), st.none() | st.integers(1, 30))
def test_groups_give_equally_many_rows_and_as_many_as_they_can(sizes, count):
    rows = balanced([range(10 * n, 10 * n + size) for n, size in enumerate(sorted(sizes))], count)
    taken = np.bincount(np.array(rows) // 10, minlength=len(sizes))
    assert len(set(rows)) == len(rows) == min(count or 99, min(sizes) * len(sizes))
    assert np.ptp(taken) == (len(rows) % len(sizes) > 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Say which photos"),
        ({"where": ["colour"]}, "QUESTION=ANSWER"),
        ({"where": ["color=red"]}, "color"),
        ({"where": ["colour=rde"]}, "rde"),
        ({"where": ["colour=green"]}, "No photo has such answers.*`config`: model"),
        ({"balance": "size"}, "size"),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(shop, tmp_path, options, message):
    with pytest.raises(DatasetFactoryError, match=message):
        df.subset(shop, tmp_path / "s", **options)
    assert not (tmp_path / "s").exists()
