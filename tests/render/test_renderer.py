"""Real Blender, through the worker."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import numpy as np
import psutil
import pytest
from PIL import Image
from scipy import ndimage

from dataset_factory import DatasetFactoryError
from dataset_factory.render import Light, Recipe, Renderer
from dataset_factory.render.messages import GPUS, SceneTask
from dataset_factory.render.qualities import Uniform
from dataset_factory.render.scene.glints import glints
from dataset_factory.render.scene.sampling import CAMERA, Frame, sample_scene
from dataset_factory.render.worker.probe import probe
from support.rendered import bricks, has_ended, pixels, rows, wait_until

SHAPES = ("cube", "cylinder", "sphere", "cone", "torus")


def draw(renderer, scene, quality=None):
    return pixels(renderer(SceneTask(scene=scene, quality=quality)).image)


def scene_of(material, size, color="red"):
    recipe = Recipe(materials={material: Recipe().materials[material]})
    return sample_scene(
        recipe, bricks(*((color, s) for s in SHAPES)), Frame(*size, "draft"), (5, 0, 0)
    )


@pytest.mark.parametrize("size", [(160, 120), (211, 101), (97, 150)])
def test_the_mask_lies_on_what_blender_draws(renderer, size):
    scene, mask = scene_of("rubber", size, "blue")
    image = draw(renderer, scene.replace(quality="standard"))
    blue = image[..., 2] > 1.5 * image[..., 0]
    assert blue[ndimage.binary_erosion(mask > 0)].mean() > 0.99
    assert not blue[~ndimage.binary_dilation(mask > 0, iterations=2)].any()
    offset = np.subtract(ndimage.center_of_mass(blue), ndimage.center_of_mass(mask > 0))
    assert abs(offset).max() < 0.6


def test_the_layers_add_up_to_a_plain_render(renderer):
    scene, mask = scene_of("metal", (96, 72))
    plain = draw(renderer, scene.replace(seed=1), Uniform(samples=384))
    errors = []
    for quality in ("draft", "standard", "high"):
        difference = draw(renderer, scene.replace(quality=quality)) - plain
        assert abs(difference.mean()) < 0.7
        assert difference[mask == 0].std() < 2.5
        errors.append(difference[mask > 0].std())
    assert errors == sorted(errors, reverse=True) and errors[1] < 10


def test_glints_are_foreseen(renderer):
    scene, mask = scene_of("metal", (320, 240), "yellow")
    burnt_out = draw(renderer, scene.replace(quality="standard"))[..., 0] == 255
    foreseen = glints(scene, mask)
    assert burnt_out.sum() >= 5 and foreseen[burnt_out].mean() > 0.9
    assert foreseen.sum() < 0.25 * (mask > 0).sum()
    assert not glints(*scene_of("rubber", (320, 240))).any()


def test_a_new_lamp_shines_and_its_glint_is_foreseen(renderer):
    mirror = {"mirror": {"gloss": [{"weight": 1, "roughness": 0.1}]}}
    recipe = Recipe(sizes={"huge": 2}, materials=mirror, spread=0.5)
    scene, mask = sample_scene(
        recipe, bricks(("gray", "sphere")), Frame(160, 120, "draft"), (0, 0, 0)
    )
    lit = scene.replace(lights=[Light(position=(9, -9, 0.8), energy=300, size=1.5)])
    burnt_out = (draw(renderer, lit, Uniform(samples=4))[..., 0] == 255) & (mask > 0)
    assert burnt_out.any() and glints(lit, mask)[burnt_out].all()
    assert not glints(scene, mask)[burnt_out].all()


def test_a_floors_picture_stays_sharp_and_in_place(renderer):
    recipe = Recipe(floors=["terrazzo"], floor_size=20, materials={"chalk": {"matte": 0.9}})
    scene, mask = sample_scene(
        recipe, bricks(("red", "cube")), Frame(96, 72, "standard"), (0, 0, 0)
    )
    plain = draw(renderer, scene, Uniform(samples=96))
    error = (draw(renderer, scene) - plain)[mask == 0]
    blurred = (ndimage.gaussian_filter(plain, (0.6, 0.6, 0)) - plain)[mask == 0]
    assert abs(error.mean()) < 0.7 and error.std() < 0.6 * blurred.std()


def test_patterns_differ_as_their_names_say(renderer):
    recipe = Recipe(sizes={"huge": 2}, materials={"chalk": {"matte": 0.9}}, spread=0.5)
    scene, mask = sample_scene(
        recipe, bricks(("blue", "sphere")), Frame(160, 120, "draft"), (0, 0, 0)
    )
    marks = {}
    for pattern in ("plain", "striped", "dotted", "checked"):
        brick = scene.bricks[0].replace(pattern=pattern, marks=(255, 0, 0))
        image = draw(renderer, scene.replace(bricks=[brick]))
        marked = (image[..., 0] > image[..., 2]) & (mask > 0)
        marks[pattern] = marked.sum() / (mask > 0).sum(), ndimage.label(marked)[1]
    assert marks["plain"] == (0, 0)
    assert 0.1 < marks["dotted"][0] < 0.4 < marks["checked"][0] < 0.6
    assert 0.2 < marks["striped"][0] < 0.6 and 2 <= marks["striped"][1] < 7 < marks["dotted"][1]


def test_the_floor_has_clevrs_light(renderer, real_data):
    scene = scene_of("rubber", (320, 240))[0].replace(camera=CAMERA, lights=Recipe().lights)
    originals = [Image.open(path).convert("RGB") for path in (real_data / "clevr").glob("*.png")]
    expected, image = np.mean(originals, axis=0), draw(renderer, scene)
    for band in (np.s_[:30], np.s_[-30:]):
        assert abs((image[band] - expected[band]).mean(axis=(0, 1))).max() < 12


def test_a_stored_scene_renders_to_the_same_image(renderer, rendered):
    draw(renderer, scene_of("metal", (32, 32))[0], Uniform(samples=300))  # must leave no trace
    for row in rows(rendered)[::-9]:
        assert (np.asarray(renderer.render(row["scene"])) == pixels(row["image"]["bytes"])).all()


def test_each_scene_has_its_own_noise(renderer):
    scene, _ = scene_of("rubber", (64, 48))
    a, b, c = (draw(renderer, scene.replace(seed=s), Uniform(samples=1)) for s in (1, 2, 1))
    assert (a == c).all() and (a != b).mean() > 0.5


def test_an_old_worker_is_replaced(renderer, monkeypatch):
    scene, _ = scene_of("rubber", (32, 32))
    first, before = draw(renderer, scene), set(psutil.Process().children())
    monkeypatch.setattr("dataset_factory.render.worker.renderer.LIFETIME", 1)
    assert (draw(renderer, scene) == first).all()
    assert len(before ^ set(psutil.Process().children())) == 2


def test_ctrl_c_is_left_to_the_parent(renderer):
    scene, _ = scene_of("rubber", (32, 32))
    draw(renderer, scene)
    workers = set(psutil.Process().children())
    pid = renderer._child._process.pid
    assert os.getpgid(pid) != os.getpgid(0) and os.getsid(pid) == os.getsid(0)
    psutil.Process(pid).send_signal(signal.SIGINT)
    draw(renderer, scene)
    assert set(psutil.Process().children()) == workers


DRIVER = """
import sys
from dataset_factory.render import Renderer, Scene
from dataset_factory.render.messages import SceneTask
from dataset_factory.render.qualities import Uniform

renderer = Renderer("cpu", threads=1)
endless = SceneTask(scene=Scene.from_json(sys.argv[1]), quality=Uniform(samples=10**6))
print(renderer.blender.device, flush=True)
renderer(endless)
"""


def test_a_render_under_way_ends_with_a_killed_parent(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = [sys.executable, "-c", DRIVER, scene_of("rubber", (64, 48))[0].model_dump_json()]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as driver:
        driver.stdout.readline()
        (worker,) = psutil.Process(driver.pid).children()
        idle = worker.cpu_times().user
        wait_until(lambda: worker.cpu_times().user > idle + 0.5, driver)
        driver.kill()
    try:
        assert has_ended(worker) and not list(tmp_path.iterdir())
    finally:
        with suppress(psutil.NoSuchProcess):
            worker.kill()


def test_a_device_is_used_or_refused():
    found = probe()
    assert found.version.startswith("5.") and found.device in found.devices
    absent = next(kind for kind in GPUS if kind not in found.devices)
    with (
        Renderer(absent) as renderer,
        pytest.raises(DatasetFactoryError, match=f"no {absent}.*cpu"),
    ):
        renderer.render(scene_of("rubber", (32, 32))[0])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (
            "raise ImportError('libSM.so.6: cannot open shared object file: No such file')",
            r"(?s)library libSM\.so\.6.*apt-get install .*libsm6",
        ),
        ("import os; os.write(2, b'bad luck'); os._exit(9)", "crashing.*9, bad luck"),
    ],
)
def test_a_blender_that_cannot_start_says_why(tmp_path, monkeypatch, source, message):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "bpy.py").write_text(source)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(DatasetFactoryError, match=message):
        probe()


def test_bpy_stays_out_of_this_process(rendered):
    assert "bpy" not in sys.modules
