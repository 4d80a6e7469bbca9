"""Recipes beyond colour × shape: patterns, toys, the user's meshes and floors, and passes."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image

from dataset_factory import (
    DatasetFactoryError,
    Folder,
    export_clevr,
    export_coco,
    generate,
    validate,
)
from dataset_factory.render import Recipe, Renderer, Scene
from dataset_factory.render.scene.shapes import mesh
from dataset_factory.render.worker.environment import blender_python
from dataset_factory.render.worker.process import package_loader
from dataset_factory.sources.alpha_clevr.recipes import load_recipe
from support.rendered import pixels, rows

TINY = {"classes": 4, "quality": "draft", "workers": 1, "passes": ["normal", "depth"]}


def lamp():
    """Three pieces, with y up. The shade is open at both ends, and turned inside out."""
    upright = trimesh.transformations.rotation_matrix(np.pi / 2, (1, 0, 0))
    shade = trimesh.creation.cylinder(2, 2, sections=24, transform=upright)
    shade.update_faces(abs(shade.face_normals[:, 1]) < 0.5)
    shade.invert()
    return {
        "foot": trimesh.creation.box((3, 1, 3)),
        "pole": trimesh.creation.box((0.7, 4, 0.7)).apply_translation((0, 2, 0)),
        "shade": shade.apply_translation((0, 4.5, 0)),
    }


def save(pieces, path):
    trimesh.Scene(pieces).export(path)
    return path


@pytest.fixture(scope="module")
def worlds(tmp_path_factory):
    """The user's files are gone once the dataset has been made."""
    root = tmp_path_factory.mktemp("worlds")
    (own := root / "own").mkdir()
    save(lamp(), own / "lamp.glb")
    rug = np.random.default_rng(0).integers(40, 255, (6, 9, 3), np.uint8)
    Image.fromarray(rug).save(own / "rug.jpg", comment="a secret")
    (own / "recipe.yaml").write_text("shapes: [lamp.glb]\nfloors: [rug.jpg]\n")
    generate(root / "lamps", recipe=own / "recipe.yaml", images_per_class=1, size="64x112", **TINY)
    shutil.rmtree(own)
    for name in ("toys", "patterns"):
        generate(root / name, recipe=name, images_per_class=3, size="96x72", walr=0.5, **TINY)
    return root


@pytest.mark.parametrize("name", ["toys", "patterns", "lamps"])
def test_labels_and_keypoints_are_what_the_mask_shows(worlds, name):
    assert not validate(worlds / name).problems
    vocabulary, hidden = Folder.open(worlds / name).manifest.vocabulary, 0
    for row in rows(worlds / name):
        mask, scene = pixels(row["mask"]["bytes"]), Scene.from_json(row["scene"])
        expected = dict.fromkeys(vocabulary.names, 0)
        for number, brick in enumerate(scene.bricks, 1):
            shown = name == "patterns" or (mask == number).sum() >= 12 * scene.scale**2
            if not shown:
                hidden += 1
                expected |= {a.name: -1 for a in vocabulary.attributes if a.part == brick.shape}
            elif name == "patterns":
                expected |= {f"{brick.color} {brick.shape}": 1, f"{brick.pattern} {brick.shape}": 1}
            else:
                expected[f"{brick.color} {brick.shape}"] = 1
            if name != "patterns":
                point = row["keypoints"][vocabulary.keypoints.index(brick.shape)]
                under = mask[int(point["y"] * scene.height), int(point["x"] * scene.width)]
                assert point["visible"] == shown and (under == number or not shown)
        assert row["attributes"] == list(expected.values())
    assert hidden or name != "toys"


def test_masks_depth_and_normals_agree_with_blenders_passes(worlds, tmp_path):
    chosen = [row for name in ("toys", "patterns", "lamps") for row in rows(worlds / name)[:2]]
    (tmp_path / "scenes.json").write_text(json.dumps([row["scene"] for row in chosen]))
    script = package_loader() + Path(__file__).with_name("blender_passes.py").read_text()
    assets = worlds / "lamps/data/assets"
    subprocess.run([*blender_python(), "-c", script, tmp_path, assets], check=True)
    for number, row in enumerate(chosen):
        blender = np.load(tmp_path / f"{number}.npz")
        mask, depth, normal = (pixels(row[name]["bytes"]) for name in ("mask", "depth", "normal"))
        assert (mask != blender["mask"]).sum() <= 0.01 * (mask > 0).sum() + 1
        near = blender["depth"] < 65
        for where in (mask > 0, near):
            assert (abs(depth / 1000 - blender["depth"])[where] < 0.005).mean() > 0.98
            assert (abs(normal / 127.5 - 1 - blender["normal"]).max(2)[where] < 0.03).mean() > 0.97
        assert not depth[blender["depth"] > 66].any()


def test_passes_load_with_datasets(worlds, load):
    row = load(worlds / "toys", "walr-0.5", split="train")[0]
    assert np.asarray(row["depth"]).dtype == np.uint16 and row["normal"].mode == "RGB"
    command = Folder.open(worlds / "toys").manifest.config("default").provenance.command
    assert " ".join(command).endswith("--recipe toys --pass depth --pass normal")


def test_own_meshes_and_floors_travel_with_the_dataset(worlds, tmp_path, monkeypatch):
    root = shutil.copytree(worlds / "lamps", tmp_path / "moved")
    stored = b"".join(path.read_bytes() for path in root.rglob("*") if path.is_file())
    assert b"a secret" not in stored and worlds.name.encode() not in stored
    monkeypatch.setattr("dataset_factory.render.scene.files._CONTENTS", {})
    row = rows(root)[1]
    with Renderer("cpu", 1) as renderer, pytest.raises(DatasetFactoryError, match="dataset=DIR"):
        renderer.render(row["scene"])
    with Renderer("cpu", 1, dataset=root) as renderer:
        assert (np.asarray(renderer.render(row["scene"])) == pixels(row["image"]["bytes"])).all()
    assert generate(root, recipe=root, images_per_class=1, size="64x112", **TINY).rendered == 0
    assert export_clevr(root, tmp_path / "clevr").splits["train"].objects == 9


def test_coco_has_each_visible_part_with_all_its_attributes(worlds, tmp_path):
    for name in ("toys", "patterns"):
        export_coco(worlds / name, tmp_path / name, "walr-0.5")
        found = json.loads((tmp_path / name / "annotations/instances_train.json").read_text())
        train = rows(worlds / name)[: len(found["images"])]
        true = [d["attributes"] for row in train for d in row["object_details"] if d["attributes"]]
        assert [[i - 1 for i in a["true_category_ids"]] for a in found["annotations"]] == true
        assert any(a["category_ids"] != a["true_category_ids"] for a in found["annotations"])


def pieces_of(recipe, shape="lamp"):
    loaded = load_recipe(recipe)
    parts = enumerate(loaded.parts_of(shape))
    return {part: mesh(f"{loaded.meshes[shape].file}#{number}") for number, part in parts}


def test_each_format_gives_the_same_upright_object(tmp_path):
    obj, glb = (
        pieces_of(Recipe(shapes=[save(lamp(), tmp_path / f"lamp.{s}")])) for s in ("obj", "GLB")
    )
    text = (tmp_path / "lamp.obj").read_text().replace("\no ", "\ng ").replace("\n", "\r\n")
    (tmp_path / "lamp.obj").write_text(text, newline="")
    groups = pieces_of(Recipe(shapes=[tmp_path / "lamp.obj"]))
    for found in (obj, groups):
        assert list(found) == list(glb) == ["foot", "pole", "shade"]
        for part, piece in found.items():
            corners = [m.vertices[m.triangles] for m in (piece, glb[part])]
            np.testing.assert_allclose(*corners, atol=1e-5)
    assert glb["foot"].vertices[:, 2].min() == 0 and glb["shade"].vertices[:, 2].max() == 2
    # A box keeps its sharp edges, and the shade is smooth.
    assert len(glb["foot"].vertices) == 24 and len(glb["shade"].vertices) == 48
    stl = {"file": str(save(lamp(), tmp_path / "lamp.stl")), "up": "y"}
    (whole,) = pieces_of(Recipe(meshes={"lamp": stl})).values()
    assert len(whole.triangles) == 72 and whole.vertices[:, 2].max() == 2


def test_pieces_can_be_grouped_or_joined(tmp_path):
    file = str(save(lamp(), tmp_path / "lamp.glb"))
    parts = {"stand": ["foot", "pole"], "top": ["shade"]}
    assert list(pieces_of(Recipe(meshes={"lamp": {"file": file, "parts": parts}}))) == list(parts)
    joined = Recipe(shapes=["cube", "lamp"], meshes={"lamp": {"file": file, "parts": False}})
    assert load_recipe(joined).vocabulary().parts == ("cube", "lamp")
    with pytest.raises(DatasetFactoryError, match="each of its pieces once: foot, pole, shade"):
        load_recipe(Recipe(meshes={"lamp": {"file": file, "parts": {"top": ["shade"]}}}))


TRIANGLE = b"v 0 0 0\nv 1 0 0\nv 0 1 0\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.obj", None, "does not exist"),
        ("a.obj", b"", "no faces"),
        ("a.obj", TRIANGLE, "no faces"),
        ("a.obj", TRIANGLE + b"f 1 2 9\n", "damaged"),
        ("a.obj", TRIANGLE + b"f 1 1 2\n", "no area"),
        ("a.obj", b"v nan 0 0\n" + TRIANGLE + b"f 1 2 3\n", "not numbers"),
        ("a.glb", b"<html>", "damaged"),
        ("a.stl", bytes(range(256)), "damaged|no faces"),
        ("a.fbx", b"", "no OBJ, GLB or STL"),
    ],
)
def test_a_bad_mesh_is_named_before_any_work(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(DatasetFactoryError, match=f"{name}.*({message})"):
        generate(tmp_path / "out", recipe=Recipe(meshes={"a": tmp_path / name}))
    assert not (tmp_path / "out").exists()


def test_a_huge_mesh_is_refused(tmp_path):
    count = 500_001
    (tmp_path / "a.stl").write_bytes(bytes(80) + count.to_bytes(4, "little") + bytes(50 * count))
    with pytest.raises(DatasetFactoryError, match="500,001 triangles"):
        load_recipe(Recipe(shapes=[tmp_path / "a.stl"]))
    with (tmp_path / "a.stl").open("wb") as file:
        file.truncate(101 << 20)
    with pytest.raises(DatasetFactoryError, match="100 MB"):
        load_recipe(Recipe(shapes=[tmp_path / "a.stl"]))


def test_a_part_that_is_never_visible_is_named_before_any_render(tmp_path):
    file = save(lamp() | {"weight": trimesh.creation.box((1, 0.5, 1))}, tmp_path / "lamp.glb")
    with pytest.raises(DatasetFactoryError, match=r"never visible.*: 'weight' \(at most 0"):
        generate(tmp_path / "out", recipe=Recipe(shapes=[file]), size="64x48")
    assert not (tmp_path / "out").exists()
