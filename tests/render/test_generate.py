import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from dataset_factory import DatasetFactoryError, Folder, generate, undo, validate
from dataset_factory.render import Recipe
from dataset_factory.render.scene.classes import design_classes
from dataset_factory.render.scene.sampling import Frame
from dataset_factory.schemas.manifest import SPLITS
from dataset_factory.sources.alpha_clevr.design import Design
from support import cli
from support.rendered import OPTIONS, SMALL, rows
from support.toy import make_toy

ONE = {"classes": 1, "images_per_class": 1, "quality": "draft", "size": "32x32"}


def test_the_dataset_loads_and_validates(rendered, load):
    dataset = load(rendered, "walr-0.3")
    assert dataset.num_rows == {"train": 16, "test_seen": 4, "test_unseen": 20}
    assert dataset["train"][0]["image"].size == dataset["train"][0]["mask"].size == (64, 48)
    assert not validate(rendered).problems
    provenance = Folder.open(rendered).manifest.config("default").provenance
    assert provenance.settings["devices"] == ["cpu"] and "bpy" in provenance.versions
    assert not (rendered / ".dataset-factory/renders").exists()


def test_boxes_counts_and_locations_agree_with_the_mask(rendered):
    names = Folder.open(rendered).manifest.vocabulary.names
    for row in rows(rendered):
        mask = np.asarray(Image.open(io.BytesIO(row["mask"]["bytes"])))
        assert mask.max() == len(row["objects"]) == sum(row["attributes"])
        for number, (brick, at) in enumerate(zip(row["objects"], row["locations"], strict=True), 1):
            ys, xs = np.nonzero(mask == number)
            assert brick["bbox"] == [xs.min(), ys.min(), np.ptp(xs) + 1, np.ptp(ys) + 1]
            assert brick["visible_pixels"] == len(xs)
            assert mask[int(at["y"] * 48), int(at["x"] * 64)] == number
            assert names[at["attribute"]] == f"{brick['color']} {brick['shape']}"


@pytest.mark.parametrize(
    ("each", "sizes"), [(30, [1920, 480, 2400]), (2, [80, 80, 160]), (1, [80, 0, 80])]
)
def test_the_splits(each, sizes):
    design = Design(
        Recipe(), design_classes(Recipe(), 160, 0), False, each, 0, Frame(32, 32, "high")
    )
    assert [len(list(design.keys(split))) for split in SPLITS] == sizes


@given(st.lists(st.integers(1, 40), min_size=2, max_size=4, unique=True).map(sorted))
def test_growth_keeps_old_splits_and_the_test_share(sizes):
    def splits(*sizes):
        classes, frame = design_classes(Recipe(), 4, 0), Frame(32, 32, "high")
        design = Design(Recipe(), classes, False, sizes[-1], 0, frame, grown_from=sizes[:-1])
        return [(key, split) for split in SPLITS for key in design.keys(split)]

    grown, direct = splits(*sizes), splits(sizes[-1])
    assert set(splits(*sizes[:-1])) < set(grown)
    assert sorted(key for key, _ in grown) == sorted(key for key, _ in direct)
    assert [split for _, split in grown] == [split for _, split in direct]


def test_a_finished_folder_grows_and_its_command_remakes_it(rendered, tmp_path, monkeypatch):
    root = shutil.copytree(rendered, tmp_path / "out")
    result = generate(root, **SMALL | {"images_per_class": 8}, walr=0.3, workers=1)
    assert result.rendered == 24 and result.splits == {
        "train": 24,
        "test_seen": 8,
        "test_unseen": 32,
    }
    old, new = (Folder.open(folder).manifest for folder in (rendered, root))
    for split, files in old.config("default").splits.items():
        assert new.config("default").splits[split][: len(files)] == files
    assert not new.stale_configs and validate(root).rows == 64
    monkeypatch.chdir(tmp_path)
    cli(*new.config("default").provenance.command, "--workers", 1)
    assert rows("DIR") == rows(root)
    undo(root)
    assert rows(root) == rows(rendered) and generate(root, **SMALL).rendered == 0


def test_a_folder_of_a_release_with_fewer_recipe_fields_grows(tmp_path):
    released = Path(__file__).parents[1] / "fixtures/format-1/dataset"
    root = shutil.copytree(released, tmp_path / "out")
    settings = dict(Folder.open(root).manifest.source.settings)
    assert "floors" not in settings.pop("recipe")
    assert generate(root, **settings).rendered == 0
    settings["images_per_class"] += 1
    assert generate(root, **settings, workers=1).rendered == settings["classes"]
    assert set(Folder.open(root).manifest.stale_configs) == {"walr-0.3", "factored"}
    assert not validate(root).problems


def test_a_new_rate_needs_no_rendering(rendered, tmp_path):
    root = shutil.copytree(rendered, tmp_path / "out")
    result = json.loads(cli("generate", root, *OPTIONS, "--walr", 0.5, "--json").stdout)
    assert result["rendered"] == 0 and result["noise"][0]["config"] == "walr-0.5"
    assert list(Folder.open(root).manifest.configs) == ["default", "walr-0.3", "walr-0.5"]


def test_a_damaged_folder_does_not_pass_for_finished(rendered, tmp_path):
    root = shutil.copytree(rendered, tmp_path / "out")
    next(root.glob("data/default/test_unseen-*")).unlink()
    with pytest.raises(DatasetFactoryError, match=r"test_unseen.* is missing"):
        generate(root, **SMALL)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "`seed` is 0 there and 1 here"),
        ({"quality": "high", "classes": 9}, "`classes` is 8 there.*`quality` is draft there"),
        ({"images_per_class": 4}, "`images_per_class` is 5 there and 4 here"),
        ({"passes": "depth"}, "`passes` is none there and depth here"),
        ({"recipe": Recipe(gap=0.5)}, "recipe gap is 0.25 there and 0.5 here"),
        ({"recipe": Recipe(sizes={"large": 0.7, "small": 0.35})}, "recipe sizes"),
    ],
)
def test_other_settings_are_refused_with_what_differs(rendered, change, message):
    before = (rendered / "manifest.json").read_bytes()
    with pytest.raises(DatasetFactoryError, match=message):
        generate(rendered, **SMALL | change)
    assert (rendered / "manifest.json").read_bytes() == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"walr": [0.1, 30]}, "from 0 to 1"),
        ({"classes": 1000}, "at most 486"),
        ({"classes": 0}, "at least 1"),
        ({"classes": "absent.mat"}, "does not exist"),
        ({"images_per_class": 0}, "from 1 to"),
        ({"images_per_class": 10**9}, "1,000,000 images"),
        ({"size": "big"}, "WIDTHxHEIGHT"),
        ({"size": (9000, 9000)}, "32 to 2048"),
        ({"size": "32x320"}, "4 times"),
        ({"quality": "best"}, "draft, standard"),
        ({"device": "tpu"}, "auto, cpu"),
        ({"passes": ["flow"]}, "depth, normal"),
        ({"grown_from": [5]}, "must rise"),
        ({"recipe": Recipe(floors=["lava"])}, "floor lava does not exist.*wood"),
        ({"python": "absent/python"}, "can't be run"),
        ({"seed": -1}, "from 0"),
        ({"workers": 0}, "`workers`"),
        ({"workers": 2, "ray": "local"}, "Leave out `workers`"),
        ({"recipe": "absent.yaml"}, "does not exist"),
        ({"recipe": Recipe(spread=0.1)}, "spread"),
    ],
)
def test_mistakes_leave_no_folder(tmp_path, change, message):
    with pytest.raises(DatasetFactoryError, match=message):
        generate(tmp_path / "out", **SMALL | change)
    assert not (tmp_path / "out").exists()


def test_other_files_and_datasets_are_left_alone(tmp_path):
    make_toy(tmp_path / "toy", per_class=3, shareable=False)
    with pytest.raises(DatasetFactoryError, match="holds other files"):
        generate(tmp_path, **SMALL)
    with pytest.raises(DatasetFactoryError, match="not rendered"):
        generate(tmp_path / "toy", **SMALL)
    assert [path.name for path in tmp_path.iterdir()] == ["toy"]


def test_a_regenerated_folder_never_loads_old_rows(tmp_path, load):
    scenes = []
    for seed in (0, 1):
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        generate(tmp_path / "out", **ONE, seed=seed)
        scenes.append(load(tmp_path / "out")["train"][0]["scene"])
        assert scenes[-1] == rows(tmp_path / "out")[0]["scene"]
    assert scenes[0] != scenes[1]


def test_a_recipe_makes_another_dataset_beside_a_users_modules_and_under_a_colon(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for name in ("render", "schemas", "bpy"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    (tmp_path / "recipe.yaml").write_text(
        "colors: {pink: [255, 90, 160], navy: [5, 5, 90]}\nshapes: [cone, torus]\nclasses: 2\n"
        "bricks: {2: 1}\nmaterials: {mirror: {gloss: [{weight: 1, roughness: 0}]}}\n"
    )
    generate("run-10:56", recipe="recipe.yaml", images_per_class=1, size="32x32", quality="clevr")
    bricks = [brick for row in rows("run-10:56") for brick in row["objects"]]
    assert len({(b["color"], b["shape"]) for b in bricks}) == 4
    assert {b["material"] for b in bricks} == {"mirror"}
    stored = Folder.open("run-10:56").manifest.source.settings["recipe"]
    assert Recipe(**stored) == Recipe.from_file("recipe.yaml")
    assert not validate("run-10:56").problems
