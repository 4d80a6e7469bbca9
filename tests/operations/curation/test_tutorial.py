"""docs/tutorials/growing.md, on catalogue photos if they are at hand, and else on drawn ones."""

import csv
import os
import shutil
from pathlib import Path

import pytest
from PIL import Image, ImageDraw

import dataset_factory as df
from support.annotating import BACKBONE
from support.docs import commands, run, run_python
from support.folders import rows
from support.hub import pointed_at, serving
from support.own_photos import jpeg, photo, write_csv

PAGE = "docs/tutorials/growing.md"
COLOURS, KINDS = ("grey", "red", "blue", "brown"), ("heels", "flats", "sports shoes", "sandals")


@pytest.fixture
def with_small_shards():
    """Here shards have their usual size."""


def catalogue(work):
    """348 photos, each as (file, colour, kind)."""
    fashion = Path(os.environ.get("DATASET_FACTORY_TEST_DATA", work), "fashion")
    if fashion.is_dir():
        lines = list(csv.reader((fashion / "labels.csv").read_text().splitlines()))[1:]
        chosen = [
            line for line in lines if line[1] in (*COLOURS, "black", "white") and "shoes" in line[2]
        ]
        return [(fashion / "images" / name, colour, kind) for name, colour, kind, _ in chosen[:348]]
    found = []
    for number in range(348):
        colour, kind, image = (
            COLOURS[number % 4],
            number // 4 % 4,
            photo(number).convert("L").convert("RGB"),
        )
        ImageDraw.Draw(image).regular_polygon((100, 75, 55), kind + 3, fill=colour)
        image.save(file := work / f"{number}.jpg")
        found.append((file, colour, KINDS[kind]))
    return found


def settle_suspects(slipped):
    """What the reader does in a spreadsheet: say that this photo isn't blue, but brown."""
    header, *lines = csv.reader(Path("suspects.csv").read_text().splitlines())
    lines = [line for line in lines if line[0] != slipped or line[2] == "colour::blue"]
    (line,) = (line for line in lines if line[0] == slipped)
    line[header.index("suggested")], line[header.index("instead")] = 0, "colour::brown"
    write_csv(Path("suspects.csv"), header, *lines)


def test_from_300_photos_to_a_published_update(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    photos = catalogue(tmp_path)
    for folder, some in (("photos", photos[:300]), ("more-photos", photos[300:])):
        Path(folder).mkdir()
        for file, *_ in some:
            shutil.copy(file, folder)
    for file, *_ in photos[:2]:
        with Image.open(file) as image:
            copy = image.crop((6, 4, image.width - 8, image.height - 4)).resize((140, 120))
        Path("more-photos", f"copy-of-{file.name}").write_bytes(jpeg(copy, 70))
    labels = [[file.name, colour, kind] for file, colour, kind in photos[:100]]
    slip = next(line for line in labels if line[1] == "brown")
    slip[1] = "blue"
    write_csv(Path("labels.csv"), ["image", "colour", "kind"], *labels)

    small = ["--backbone", BACKBONE, "--text-model", "none"]
    with serving() as hub:
        for words in commands(PAGE):
            if words[0] in ("publish", "diff"):
                with pointed_at(hub, tmp_path / "hf-home"):
                    run(words)
            else:
                run(words + small * (words[0] in ("annotate", "audit")))
            if words[0] == "audit":
                settle_suspects(slip[0])
            if words[0] == "publish" and not Path("first").exists():
                shutil.copytree("shoes", "first")
        with pointed_at(hub, tmp_path / "hf-home"):
            same = df.diff("you/shoes", "shoes", "filled")
    assert (same.added, same.removed, same.changed) == (0, 0, 0)

    found, names = df.diff("first", "shoes"), df.info("shoes").configs["filled"].attributes
    assert 45 <= found.added <= 48 and found.changed >= 2
    assert not [name for name in rows("shoes") if name.startswith("copy-of")]
    assert found.renamed == {"colour::grey": "colour::gray"}
    filled = rows("shoes", "filled")
    assert filled[slip[0]]["attributes"][names.index("colour::brown")] == 1
    unlabelled = [(filled[f.name], c) for f, c, _ in photos[100:] if f.name in filled]
    assert all(set(row["origin"]) == {2} for row, _ in unlabelled)
    right = [
        row["attributes"][names.index("colour::brown")] == (c == "brown") for row, c in unlabelled
    ]
    assert sum(right) > 0.85 * len(right)
    assert len(run_python(PAGE)["origin"]) == len(names)
    assert df.validate("shoes").notes == ()
