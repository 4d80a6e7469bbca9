import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage
from scipy.spatial.distance import cdist

from dataset_factory import DatasetFactoryError, Folder
from dataset_factory.render import Recipe, Scene
from dataset_factory.render.scene.classes import design_classes
from dataset_factory.render.scene.masks import point_on
from dataset_factory.render.scene.regions import cover, grown, islands
from dataset_factory.render.scene.sampling import Frame, sample_scene
from dataset_factory.render.scene.shapes import BUILT_IN, footprint, mesh
from dataset_factory.sources.alpha_clevr.design import Design
from support.rendered import bricks, pixels, rows

SHAPES = list(BUILT_IN)
KINDS = bricks(("red", "cube"), ("blue", "cube"), ("gray", "sphere"), ("cyan", "cylinder"))
USUAL = Frame(320, 240, "draft")
pixel_maps = arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=24))


def world(brick):
    return brick.solids()[0].vertices()


@pytest.mark.parametrize(
    ("shape", "volume"),
    [
        ("cube", 8),
        ("cylinder", 2 * np.pi),
        ("sphere", 4 / 3 * np.pi),
        ("cone", 2.25),
        ("torus", 2 * np.pi**2 * 0.68 * 0.32**2),
    ],
)
def test_meshes_are_solids_that_stand_on_the_floor(shape, volume):
    vertices, normals, triangles = mesh(shape)
    a, b, c = vertices[triangles.T]
    assert np.sum(a * np.cross(b, c)) / 6 == pytest.approx(volume, rel=0.06)
    assert (np.sum(np.cross(b - a, c - a) * normals[triangles].sum(axis=1), axis=1) > 0).all()
    assert vertices[:, 2].min() == pytest.approx(0, abs=1e-9)
    assert np.hypot(*vertices[:, :2].T).max() <= footprint(shape) + 1e-9


@given(
    st.lists(st.sampled_from(SHAPES), min_size=1, max_size=5),
    st.sampled_from([(320, 240), (32, 32), (64, 48), (100, 400), (400, 100), (333, 217)]),
    st.integers(0, 10**6),
)
def test_bricks_are_apart_in_frame_and_visible(shapes, size, seed):
    kinds = [("red", shape) for shape in shapes]
    scene, mask = sample_scene(Recipe(), bricks(*kinds), Frame(*size, "draft"), (seed, 0, 0))
    assert [(b.color, b.shape) for b in scene.bricks] == kinds
    for number, brick in enumerate(scene.bricks, 1):
        assert (mask == number).sum() >= 200 * min(size[0] / 320, size[1] / 240) ** 2
        corners = scene.project(world(brick))[:, :2]
        assert (corners > 0).all() and (corners < size).all()
        x, y = np.multiply(point_on(mask == number), size).astype(int)
        assert mask[y, x] == number
    for one, other in combinations(scene.bricks, 2):
        assert cdist(world(one)[:, :2], world(other)[:, :2]).min() >= 0.25


@given(st.integers(0, 10**6))
def test_masks_agree_with_rays_cast_at_true_spheres(seed):
    scene, mask = sample_scene(Recipe(), bricks(("red", "sphere")) * 5, USUAL, (seed, 0, 0))
    eye = np.array(scene.camera)
    forward = -eye / np.linalg.norm(eye)
    right = np.cross(forward, (0, 0, 1)) / np.linalg.norm(forward[:2])
    y, x = (np.mgrid[:240, :320][..., None] + 0.5) * 32 / 320
    rays = 35 * forward + (x - 16) * right + (12 - y) * np.cross(right, forward)
    rays /= np.linalg.norm(rays, axis=2, keepdims=True)
    depths = [np.full(mask.shape, 1e9)]
    for brick in scene.bricks:
        centre = np.array([brick.x, brick.y, brick.radius]) - eye
        inside = brick.radius**2 - centre @ centre + (rays @ centre) ** 2
        depths.append(np.where(inside > 0, rays @ centre - np.sqrt(abs(inside)), np.inf))
    assert (np.argmin(depths, axis=0) != mask).sum() < 0.015 * (mask > 0).sum()


def test_a_scene_follows_from_its_key_and_not_from_the_quality():
    scene, _ = sample_scene(Recipe(), KINDS, USUAL, (1, 2, 3))
    high, _ = sample_scene(Recipe(), KINDS, USUAL._replace(quality="high"), (1, 2, 3))
    assert high == scene.replace(quality="high")
    assert Scene.from_json(scene.model_dump_json()) == scene
    for key in [(0, 2, 3), (1, 0, 3), (1, 2, 0), (3, 2, 1)]:
        other, _ = sample_scene(Recipe(), KINDS, USUAL, key)
        assert other.seed != scene.seed and other.camera != scene.camera


def test_the_default_recipe_gives_the_first_releases_scenes():
    root = Path(__file__).parents[1] / "fixtures/format-1/dataset"
    manifest = Folder.open(root).manifest
    seed, quality = (manifest.source.settings[name] for name in ("seed", "quality"))
    assert design_classes(Recipe(), len(manifest.classes), seed) == manifest.classes
    design = Design(Recipe(), manifest.classes, False, 1, seed, Frame(64, 48, quality))
    for row in rows(root)[::2]:
        task = design.task(*map(int, row["id"].split("-")))
        scene, mask = sample_scene(task.recipe, task.subjects, task.frame, task.key)
        assert scene == Scene.from_json(row["scene"])
        assert list(scene.lights[1].position) == json.loads(row["scene"])["fill_light"]
        assert (mask == pixels(row["mask"]["bytes"])).all()
        centres = [found["position"] for found in row["objects"]]
        np.testing.assert_allclose([brick.centre for brick in scene.bricks], centres, atol=1e-6)


def test_sizes_and_materials_are_equally_likely():
    scenes = [sample_scene(Recipe(), KINDS, USUAL, (0, 0, i))[0] for i in range(100)]
    drawn = [brick for scene in scenes for brick in scene.bricks]
    assert 0.42 < np.mean([b.size == "small" for b in drawn]) < 0.58
    assert 0.42 < np.mean([b.material == "metal" for b in drawn]) < 0.58


@pytest.mark.parametrize(
    ("recipe", "constraint"),
    [(Recipe(spread=0.2), "spread"), (Recipe(min_visible_pixels=9000), "min_visible_pixels")],
)
def test_an_impossible_scene_names_its_constraint(recipe, constraint):
    with pytest.raises(DatasetFactoryError, match=f"300 attempts.*{constraint}"):
        sample_scene(recipe, KINDS[:2], Frame(32, 32, "draft"), (0, 0, 0))


@pytest.mark.parametrize(
    ("text", "message"), [('{"version": 3}', "Upgrade"), ("{}", "width"), ("{", "not a scene")]
)
def test_other_text_is_no_scene(text, message):
    with pytest.raises(DatasetFactoryError, match=message):
        Scene.from_json(text)


def times_covered(wanted, windows):
    count = np.zeros(wanted.shape, int)
    for window in windows:
        count[window] += 1
    return count


@given(pixel_maps, st.floats(0.1, 50))
def test_windows_cover_each_pixel_once(wanted, overhead):
    count = times_covered(wanted, cover(wanted, overhead))
    assert (count[wanted] == 1).all() and count.max() <= 1
    assert overhead >= 1 or count.sum() <= wanted.sum() * (1 + overhead)


@given(pixel_maps)
def test_islands_cut_no_patch(wanted):
    patches, _ = ndimage.label(wanted, np.ones((3, 3)))
    windows = islands(wanted)
    assert (times_covered(wanted, windows)[wanted] == 1).all()
    assert sum(len(set(patches[w].ravel()) - {0}) for w in windows) == patches.max()


@given(pixel_maps, st.integers(1, 4))
def test_growing_is_dilation(wanted, steps):
    assert (grown(wanted, steps) == ndimage.binary_dilation(wanted, np.ones((3, 3)), steps)).all()
