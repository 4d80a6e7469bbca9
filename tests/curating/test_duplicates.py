import io

import numpy as np
import pytest
from PIL import Image

import dataset_factory as df
from dataset_factory.operations.curation import neighbours
from dataset_factory.operations.curation.near_copies import group_copies
from dataset_factory.operations.curation.thumbnails import Thumbnails, shrink
from support.folders import visible


def photo(seed):
    """Smooth blotches with some finer grain, as a stand-in for a photo."""
    rng = np.random.default_rng(seed)
    coarse, fine = (
        Image.fromarray(rng.integers(0, 256, (n, n, 3), np.uint8)).resize((200, 150), 3)
        for n in (5, 20)
    )
    return Image.blend(coarse, fine, 0.3)


def jpeg(image, quality=90):
    image.save(file := io.BytesIO(), "JPEG", quality=quality)
    return file.getvalue()


def groups_of(files):
    arrays = shrink(("", content) for content in files)
    return group_copies(Thumbnails(arrays["luma"], arrays["chroma"]), np.arange(len(files)))


@pytest.mark.parametrize("clustered", [False, True])
def test_copies_are_grouped_and_other_photos_are_not(clustered, monkeypatch):
    if clustered:
        monkeypatch.setattr(neighbours, "EXHAUSTIVE", 10)
        monkeypatch.setattr(neighbours, "_CLUSTER", 10)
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
