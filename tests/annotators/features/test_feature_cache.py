import copy
import io
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from dataset_factory import DatasetFactoryError
from dataset_factory.annotators.features import cache as feature_cache
from dataset_factory.annotators.features import extraction
from dataset_factory.annotators.features.cache import FeatureCache, content_key
from dataset_factory.annotators.features.cells import BACKBONE, Descriptor
from dataset_factory.folder.features import ImageFile


def entries(numbers):
    keys = [content_key(bytes([n])) for n in numbers]
    return keys, np.array([np.full((2, 3, 4), n) for n in numbers], np.float16)


def assert_holds(cache, numbers):
    keys, cells = entries(numbers)
    assert (cache.cells(keys).read().numpy() == cells.reshape(-1, 6, 4)).all()


@given(st.lists(st.lists(st.integers(0, 20), min_size=1), min_size=1, max_size=4))
def test_the_cache_gives_back_what_was_added_and_stores_it_once(batches):
    with tempfile.TemporaryDirectory() as name:
        caches = [FeatureCache(Path(name)) for _ in batches]
        for cache, batch in zip(caches, batches, strict=True):
            cache.add(*entries(batch))
        numbers = [n for batch in batches for n in batch]
        assert_holds(FeatureCache(Path(name)), numbers)
        assert (Path(name) / "cells.f16").stat().st_size == len(set(numbers)) * 48


@given(
    st.sampled_from(["cells.f16", "index.bin", "shape.json"]),
    st.floats(0, 0.99),
    st.none() | st.binary(min_size=1, max_size=60),
)
def test_a_file_that_was_cut_or_overwritten_loses_entries_but_never_mixes_them(file, share, junk):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        FeatureCache(folder).add(*entries(range(6)))
        content = (folder / file).read_bytes()
        at = int(share * len(content))
        (folder / file).write_bytes(
            content[:at] + (junk + content[at + len(junk) :] if junk else b"")
        )
        cache = FeatureCache(folder)
        missing = cache.missing(entries(range(10))[0])
        cache.add(*entries([n for n in range(10) if content_key(bytes([n])) in missing]))
        assert_holds(cache, range(10))
        assert not FeatureCache(folder).missing(entries(range(10))[0])


def test_an_entry_is_checked_once_until_its_file_is_changed(tmp_path, monkeypatch):
    FeatureCache(tmp_path).add(*entries(range(4)))
    assert not FeatureCache(tmp_path).missing(entries(range(3))[0])
    FeatureCache(tmp_path).add(*entries([4]))
    checked, checksum = [], feature_cache.checksum
    monkeypatch.setattr(feature_cache, "checksum", lambda *a: checked.append(a[0]) or checksum(*a))
    keys = entries(range(5))[0]
    assert not FeatureCache(tmp_path).missing(keys)
    assert checked == keys[3:]
    cells = tmp_path / "cells.f16"
    cells.write_bytes(b"\xff" + cells.read_bytes()[1:])
    os.utime(cells, (0, 0))  # this test may be quicker than the file system's clock
    assert FeatureCache(tmp_path).missing(keys) == FeatureCache(tmp_path).missing(keys) == {keys[0]}


def test_features_read_the_same_after_their_pages_are_released(tmp_path, monkeypatch):
    monkeypatch.setattr("dataset_factory.annotators.features.cache.MAPPED_BYTES", 100)
    cache = FeatureCache(tmp_path)
    cache.add(*entries(range(6)))
    cells = cache.cells(entries(range(6))[0]).take(slice(1, None))
    # A deep copy takes an object apart as Ray does.
    for same in (cells, cells, copy.deepcopy(cells)):
        assert same.at(np.arange(5), np.full(5, 4))[:, 0].tolist() == [1, 2, 3, 4, 5]


def test_writers_may_add_at_once(tmp_path):
    def add(start):
        cache = FeatureCache(tmp_path)
        for n in range(start, start + 20):
            cache.add(*entries([n]))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(add, [0, 10, 20]))
    assert_holds(FeatureCache(tmp_path), range(40))


def grey(level):
    png = io.BytesIO()
    Image.new("L", (9, 5), level).save(png, "PNG")
    return ImageFile(f"grey-{level}", png.getvalue())


class Corner:
    """An extractor of each image's first pixel, which counts its images."""

    def __init__(self):
        self.images = 0

    def __call__(self, pixels):
        self.images += len(pixels)
        return pixels[:, :1, :1].astype(np.float32)


def levels(images, extract, cache, key="corner"):
    names, keys = [image.name for image in images], [content_key(i.content) for i in images]
    photos = extraction.Photos(names, keys, lambda rows: [images[row] for row in rows], cache)
    features = photos.features({BACKBONE: Descriptor(key, extract)}).features
    return features.backbone.read()[:, 0, 0].tolist()


def test_features_follow_image_content_and_extractor(tmp_path):
    corner = Corner()
    assert levels([grey(1), grey(2), grey(1)], corner, tmp_path) == [1, 2, 1]
    renamed = ImageFile("grey-1", grey(3).content)
    assert levels([grey(2), renamed], corner, tmp_path) == [2, 3]
    assert corner.images == 3
    levels([grey(2)], corner, tmp_path, "another")
    assert corner.images == 4


def test_a_run_that_fails_keeps_its_finished_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(extraction, "CHUNK", 4)
    good, corner = [grey(n) for n in range(10)], Corner()
    with pytest.raises(DatasetFactoryError, match=r"cut\.png"):
        levels([*good[:9], ImageFile("cut.png", good[9].content[:45])], corner, tmp_path)
    assert levels(good, corner, tmp_path) == list(range(10))
    assert corner.images == 10


def test_only_damaged_features_are_extracted_again(tmp_path):
    images, corner = [grey(n) for n in range(1, 6)], Corner()
    levels(images, corner, tmp_path)
    with (tmp_path / "corner/cells.f16").open("rb+") as file:
        file.write(bytes(8))
    assert levels(images, corner, tmp_path) == levels(images, corner, tmp_path) == [1, 2, 3, 4, 5]
    assert corner.images == 5 + 2
