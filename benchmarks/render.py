"""Each quality's speed beside `clevr`, and its error against converged renders of the same scenes.

python benchmarks/render.py WORK [--recipe toys] [--scenes 8] [--qualities standard draft]

Speed is in core-seconds: those of a whole `generate` command, start-up included,
over its images. `clevr` is timed without start-up. References are kept in WORK and reused.
"""

import argparse
import hashlib
import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
from measuring import measure
from PIL import Image, ImageDraw

from dataset_factory import Folder
from dataset_factory.render import Renderer, Scene
from dataset_factory.render.messages import SceneTask
from dataset_factory.render.qualities import QUALITIES, Uniform
from dataset_factory.render.scene.classes import design_classes
from dataset_factory.render.scene.masks import box_of, instance_mask
from dataset_factory.render.scene.png import to_srgb
from dataset_factory.render.scene.sampling import Frame, sample_scene
from dataset_factory.sources.alpha_clevr.design import Design
from dataset_factory.sources.alpha_clevr.recipes import load_recipe

#: No scene of this seed was used in tuning.
SEED = 2029
MOST_SCENES = 8
IMAGES_PER_CLASS = {"draft": 6, "standard": 6, "high": 1}


def benchmark_scenes(name: str, size: str, count: int, seed: int = SEED) -> list[Scene]:
    """The first scene of each of the first classes."""
    recipe, (width, height) = load_recipe(name), map(int, size.split("x"))
    classes = design_classes(recipe, count, seed)
    design = Design(recipe, classes, False, 1, seed, Frame(width, height, "clevr"))
    tasks = (design.task(label, 0) for label in range(min(count, MOST_SCENES)))
    return [sample_scene(t.recipe, t.subjects, t.frame, t.key)[0] for t in tasks]


def references(work: Path, scenes: list[Scene], samples: int) -> list[np.ndarray]:
    """Each scene's two halves, in linear colour."""
    texts = [scene.model_dump_json() for scene in scenes]
    files = [work / f"{hashlib.sha256(t.encode()).hexdigest()[:16]}-{samples}.json" for t in texts]
    for file, text in zip(files, texts, strict=True):
        file.write_text(text)
    if lacking := [file for file in files if not file.with_suffix(".npy").exists()]:
        script = Path(__file__).with_name("render_reference.py")
        subprocess.run([sys.executable, script, str(samples), *lacking], check=True)
    return [np.load(file.with_suffix(".npy")) for file in files]


def generated(
    work: Path, recipe: str, size: str, classes: int, quality: str
) -> tuple[float, list[np.ndarray]]:
    """Core-seconds an image, and the images of `benchmark_scenes`."""
    root, each = work / f"{recipe}-{quality}-{size}", IMAGES_PER_CLASS[quality]
    shutil.rmtree(root, ignore_errors=True)
    options = f"--classes {classes} --images-per-class {each} --seed {SEED} --size {size}".split()
    before = sum(os.times()[2:4])
    measure("generate", root, "--recipe", recipe, "--quality", quality, *options)
    seconds = sum(os.times()[2:4]) - before
    batches = Folder.open(root).batches(columns=["id", "image"])
    found = {row["id"]: row["image"]["bytes"] for _, table in batches for row in table.to_pylist()}
    files = (io.BytesIO(found[f"{label:04}-0000"]) for label in range(min(classes, MOST_SCENES)))
    return seconds / (classes * each), [np.asarray(Image.open(file)) for file in files]


def baseline(scenes: list[Scene], samples: int) -> float:
    """Core-seconds an image at `clevr`, from `samples` of its 512."""
    full = QUALITIES["clevr"]
    with Renderer("cpu", threads=1) as renderer:
        renderer(
            SceneTask(scene=scenes[0].replace(width=32, height=32), quality=Uniform(samples=1))
        )
        (worker,) = psutil.Process().children()
        before = sum(worker.cpu_times()[:2])
        for scene in scenes:
            renderer(SceneTask(scene=scene, quality=full.replace(samples=samples)))
        return (sum(worker.cpu_times()[:2]) - before) / len(scenes) * full.samples / samples


def decibels(one: np.ndarray, other: np.ndarray, pixels: np.ndarray) -> float:
    """PSNR from two differences in bytes, whose mean product on `pixels` is the squared error."""
    return -10 * np.log10(np.mean((one * other)[pixels]) / 255**2)


def object_errors(image: np.ndarray, halves: np.ndarray, scene: Scene) -> tuple[float, float]:
    """PSNR against the reference, and against its two halves, whose own noise then cancels."""
    objects, image = instance_mask(scene) > 0, image.astype(float)
    whole, (one, other) = image - to_srgb(halves.mean(axis=0)), image - to_srgb(halves)
    return decibels(whole, whole, objects), decibels(one, other, objects)


def save_crops(path: Path, rows: dict[str, list[np.ndarray]], scenes: list[Scene]) -> None:
    """The first brick of four scenes, enlarged four times, with a row for each quality."""
    sheet = Image.new("RGB", (4 * 320, len(rows) * 256))
    for row, (name, images) in enumerate(rows.items()):
        for column, (image, scene) in enumerate(zip(images[:4], scenes, strict=False)):
            x, y, width, height = box_of(instance_mask(scene) == 1)
            left = np.clip(x + width // 2 - 40, 0, scene.width - 80)
            top = np.clip(y + height // 2 - 32, 0, scene.height - 64)
            crop = image[top : top + 64, left : left + 80].repeat(4, 0).repeat(4, 1)
            sheet.paste(Image.fromarray(crop), (column * 320, row * 256))
        ImageDraw.Draw(sheet).text((6, row * 256 + 4), name, "white", font_size=18)
    sheet.save(path)


def main(options: argparse.Namespace) -> None:
    work, recipe, size = options.work, options.recipe, options.size
    work.mkdir(parents=True, exist_ok=True)
    scenes = benchmark_scenes(recipe, size, options.classes)
    slow = baseline(scenes[: options.slow_scenes], options.slow_samples)
    print(f"clevr: {slow:.1f} core-seconds an image", flush=True)
    runs = {}
    for name in options.qualities:
        seconds, runs[name] = generated(work, recipe, size, options.classes, name)
        print(f"{name}: {seconds:.3f} core-seconds, {slow / seconds:.0f} times as fast", flush=True)
    if options.scenes:
        report_errors(work / f"crops-{recipe}-{size}.png", runs, scenes[: options.scenes], options)


def report_errors(
    crops: Path, runs: dict[str, list[np.ndarray]], scenes: list[Scene], options: argparse.Namespace
) -> None:
    halves = references(options.work, scenes, options.reference_samples)
    for name, images in runs.items():
        errors = np.array(list(map(object_errors, images, halves, scenes)))
        plain, cancelled = errors.mean(axis=0)
        print(f"{name}: {plain:.1f} dB, {cancelled:.1f} without noise, {errors[:, 1].round(1)}")
    rows = {"reference": [to_srgb(pair.mean(axis=0)) for pair in halves]}
    save_crops(crops, rows | runs, scenes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--recipe", default="alpha-clevr")
    parser.add_argument("--size", default="320x240")
    parser.add_argument("--classes", type=int, default=40, help="that `generate` renders")
    parser.add_argument(
        "--scenes", type=int, default=MOST_SCENES, help="on which error is measured"
    )
    parser.add_argument("--slow-scenes", type=int, default=1, help="on which `clevr` is timed")
    parser.add_argument("--slow-samples", type=int, default=512, help="fewer are scaled up to 512")
    parser.add_argument("--reference-samples", type=int, default=96, help="in each half")
    parser.add_argument("--qualities", nargs="+", default=["standard"])
    main(parser.parse_args())
