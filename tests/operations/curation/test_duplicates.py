import io

import numpy as np
import pytest
from PIL import Image, ImageDraw

import dataset_factory as df
from dataset_factory.near_copies import neighbours
from dataset_factory.near_copies.grouping import group_copies
from dataset_factory.near_copies.thumbnails import ThumbnailFile, Thumbnails, shrink
from support.folders import rows, visible
from support.own_photos import jpeg, photo, write_csv


def groups_of(files):
    arrays = shrink(("", content) for content in files)
    thumbnails = ThumbnailFile(io.BytesIO())
    thumbnails.add(Thumbnails(arrays["luma"], arrays["chroma"]))
    return group_copies(thumbnails.take, np.arange(len(files)), lambda _: dict(enumerate(files)))


@pytest.mark.parametrize("clustered", [False, True])
def test_copies_are_grouped_and_other_photos_are_not(clustered, monkeypatch):
    if clustered:
        monkeypatch.setattr(neighbours, "EXHAUSTIVE", 10)
        monkeypatch.setattr(neighbours, "_CLUSTER", 10)
        monkeypatch.setattr(neighbours, "AT_ONCE", 25)
    photos = [photo(seed) for seed in range(60)]
    patched = photos[4].copy()
    patched.paste("black", (90, 60, 110, 80))
    red, green, blue = photos[5].split()
    copies = [
        jpeg(photos[0].resize((90, 68))),
        jpeg(photos[1], 30),
        jpeg(photos[2].crop((16, 12, 184, 138))),
        jpeg(photos[3].crop((0, 10, 178, 150)).resize((300, 236)), 60),
    ]
    others = [jpeg(patched), jpeg(Image.merge("RGB", (blue, green, red)))]
    group = groups_of([*map(jpeg, photos), *copies, *others])
    assert group[60:64].tolist() == group[:4].tolist()
    assert len(set(group)) == 62


def test_a_photo_with_a_scratch_is_no_copy(tmp_path):
    whole = photo(0).resize((600, 450))
    ImageDraw.Draw(scratched := whole.copy()).line((300, 200, 312, 205), "white")
    files = {"whole": jpeg(whole), "scratched": jpeg(scratched), "copy": jpeg(whole, 50)}
    given = [{"id": name, "image": file, "attributes": [0]} for name, file in files.items()]
    found = df.duplicates(df.write_dataset(tmp_path / "d", given, vocabulary=["any"]))
    assert list(map(sorted, found.groups)) == [["copy", "whole"]]


def test_many_copies_make_one_group():
    files = [
        jpeg(photo(0).resize((n, n * 3 // 4)), q) for n in (200, 120, 64) for q in range(90, 96)
    ]
    assert len(set(groups_of([*files, jpeg(photo(1))]))) == 2


def test_a_damaged_cache_is_made_again(toy):
    first, files = df.duplicates(toy), visible(toy)
    caches = sorted(toy.glob(".dataset-factory/shards/*"))
    assert caches
    for number, cache in enumerate(caches):
        content = cache.read_bytes()
        middle = len(content) // 2
        cache.write_bytes(content[:middle] + bytes(40 * (number % 2)) + content[middle + 40 :])
    assert df.duplicates(toy) == first
    assert visible(toy) == files


def test_copies_are_marked_recorded_and_removed(own, tmp_path):
    more = tmp_path / "more"
    more.mkdir()
    (more / "near.jpg").write_bytes(jpeg(photo(0).crop((8, 6, 192, 144))))
    (more / "same.jpg").write_bytes(rows(own)["1.jpg"]["image"]["bytes"])
    labels = [["image", "split", "striped"], ["near.jpg", "test", 1]]
    df.add(own, more, labels=write_csv(tmp_path / "more.csv", *labels))
    found = df.duplicates(own, out=tmp_path / "copies.csv")
    facts = dict(zip(found.groups, found.facts, strict=True))
    near, same = facts.pop(("0.jpg", "near.jpg")), facts.pop(("1.jpg", "same.jpg"))
    assert not facts
    assert (near.identical, near.across_splits, near.disagree) == (False, True, ("striped",))
    assert (same.identical, same.across_splits, same.disagree) == (True, False, ())
    assert "0.jpg = near.jpg" in df.validate(own).notes[0]
    assert df.remove(own, list_file=tmp_path / "copies.csv").rows == 2
    with pytest.raises(df.DatasetFactoryError, match="has no row") as again:
        df.remove(own, list_file=tmp_path / "copies.csv")
    assert "copy_of" not in str(again.value)
    assert df.validate(own).notes == ()
    assert df.duplicates(own, out=tmp_path / "copies.csv", overwrite=True).groups == ()
    assert df.remove(own, list_file=tmp_path / "copies.csv").id is None


def test_reading_leaves_an_old_folder_as_it_is(released):
    files = visible(released)
    assert df.duplicates(released).groups == ()
    assert df.diff(released, released).changed == 0
    assert df.validate(released).valid
    assert df.info(released).format_version == 1
    assert visible(released) == files
