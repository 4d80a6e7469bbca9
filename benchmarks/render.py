"""Each quality's speed, and its error against converged renders of the same scenes.

python benchmarks/render.py WORK [--size 320x240] [--slow-scenes 8] [--qualities high ...]

Speed is the wall time of a whole `generate` command, start-up included, over its images. Error is
measured on the first image of each of 8 classes. References are kept in WORK and reused.
"""

import argparse
import hashlib
import io
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter
from skimage.metrics import structural_similarity

from dataset_factory import Folder
from dataset_factory.render import Recipe, Renderer, Scene
from dataset_factory.render.blender.png import to_srgb
from dataset_factory.render.messages import Retake
from dataset_factory.render.qualities import Uniform
from dataset_factory.render.scene.classes import design_classes
from dataset_factory.render.scene.masks import box_of, instance_mask
from dataset_factory.render.scene.regions import grown
from dataset_factory.render.scene.sampling import Frame, sample_scene
from dataset_factory.sources.alpha_clevr.design import Design

#: No scene of this seed was used in tuning.
SEED, CLASSES = 2027, 8
IMAGES_PER_CLASS = {"draft": 24, "standard": 16, "high": 1}
USUAL = Uniform(samples=128, adaptive=True, denoise=True)


def benchmark_scenes(size: str) -> list[Scene]:
    recipe, (width, height) = Recipe(), map(int, size.split("x"))
    classes = design_classes(recipe, CLASSES, SEED)
    design = Design(recipe, classes, False, 1, SEED, Frame(width, height, "clevr"))
    shots = map(design.shot, range(CLASSES))
    return [sample_scene(s.recipe, s.kinds, s.frame, s.key)[0] for s in shots]


def references(work: Path, scenes: list[Scene]) -> list[np.ndarray]:
    """Each scene's two halves, in linear colour."""
    texts = [scene.model_dump_json() for scene in scenes]
    files = [work / f"{hashlib.sha256(text.encode()).hexdigest()[:16]}.json" for text in texts]
    for file, text in zip(files, texts, strict=True):
        file.write_text(text)
    if lacking := [file for file in files if not file.with_suffix(".npy").exists()]:
        script = Path(__file__).with_name("render_reference.py")
        subprocess.run([sys.executable, script, *lacking], check=True)
    return [np.load(file.with_suffix(".npy")) for file in files]


def smooth_floor(linear: np.ndarray, scene: Scene) -> np.ndarray:
    """The floor away from the bricks, under a Gaussian of one pixel.

    Its noise of about one grey level would otherwise hold even a perfect image to an SSIM of 0.98.
    """
    near = grown(instance_mask(scene) > 0, 4)
    return np.where(near[..., None], linear, gaussian_filter(linear, (1, 1, 0)))


def ssim(images: list[np.ndarray], truths: list[np.ndarray]) -> float:
    pairs = zip(images, truths, strict=False)
    return np.mean([structural_similarity(a, b, channel_axis=2) for a, b in pairs])


def generated(work: Path, scenes: list[Scene], quality: str) -> tuple[float, list[np.ndarray]]:
    """Seconds an image, and the images of the scenes."""
    size, each = f"{scenes[0].width}x{scenes[0].height}", IMAGES_PER_CLASS.get(quality, 1)
    root = work / f"{quality}-{size}"
    shutil.rmtree(root, ignore_errors=True)
    options = f"--classes {CLASSES} --images-per-class {each} --seed {SEED} --size {size}".split()
    command = [sys.executable, "-m", "dataset_factory", "generate", root, "--quality", quality]
    began = time.perf_counter()
    subprocess.run([*command, *options], check=True, capture_output=True)
    seconds = (time.perf_counter() - began) / (CLASSES * each)
    batches = Folder.open(root).batches(columns=["scene", "image"])
    rows = (row for _, table in batches for row in table.to_pylist())
    found = {Scene.from_json(row["scene"]).bricks: row["image"]["bytes"] for row in rows}
    return seconds, [pixels(found[scene.bricks]) for scene in scenes]


def retaken(scenes: list[Scene], quality: Uniform | None) -> tuple[float, list[np.ndarray]]:
    """The same for one worker on all cores, without its start-up."""
    with Renderer() as renderer:
        assert renderer.blender
        began = time.perf_counter()
        images = [pixels(renderer(Retake(scene=s, quality=quality)).image) for s in scenes]
        return (time.perf_counter() - began) / len(scenes), images


def pixels(png: bytes) -> np.ndarray:
    return np.asarray(Image.open(io.BytesIO(png)))


def psnr(a: np.ndarray, b: np.ndarray, scene: Scene) -> float:
    return -10 * np.log10(np.mean((a / 255 - b / 255)[instance_mask(scene) > 0] ** 2))


def repeating_error(images: list[np.ndarray], truths: list[np.ndarray]) -> float:
    """The mean correlation between the errors of two images. A recurring blotch raises it."""
    errors = [(a / 255 - b / 255).ravel() for a, b in zip(images, truths, strict=False)]
    pairs = np.triu_indices(len(errors), 1)
    return np.corrcoef(errors)[pairs].mean() if len(errors) > 1 else np.nan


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


def main(
    work: Path, size: str, slow_scenes: int, qualities: list[str], references_only: bool
) -> None:
    work.mkdir(parents=True, exist_ok=True)
    scenes = benchmark_scenes(size)
    halves = references(work, scenes)
    means = [pair.mean(axis=0) for pair in halves]
    raw, truths = list(map(to_srgb, means)), list(map(to_srgb, map(smooth_floor, means, scenes)))
    # The mean of two halves has a quarter of the variance of their difference.
    own = [psnr(*to_srgb(pair), s) + 6.02 for pair, s in zip(halves, scenes, strict=True)]
    print(f"{size}: the references' own noise on brick pixels is {np.mean(own):.1f} dB")
    if references_only:
        return
    slow = scenes[:slow_scenes]
    runs = {"clevr": generated(work, scenes, "clevr") if slow == scenes else retaken(slow, None)}
    runs["128 adaptive"] = retaken(slow, USUAL)
    runs |= {name: generated(work, scenes, name) for name in qualities}
    print("quality        s/image  speed-up    SSIM  to raw  brick dB  repeats  brick dB by scene")
    for name, (seconds, images) in runs.items():
        bricks = list(map(psnr, images, truths, scenes))
        print(
            f"{name:13} {seconds:8.3f} {runs['clevr'][0] / seconds:8.1f}x "
            f"{ssim(images, truths):7.4f} {ssim(images, raw):7.4f} "
            f"{np.mean(bricks):9.1f} {repeating_error(images, truths):8.3f}  "
            + " ".join(f"{value:.1f}" for value in bricks)
        )
    rows = {"reference": truths} | {name: images for name, (_, images) in runs.items()}
    save_crops(work / f"crops-{size}.png", rows, scenes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--size", default="320x240")
    parser.add_argument("--slow-scenes", type=int, default=CLASSES, help="for the two baselines")
    parser.add_argument("--qualities", nargs="+", default=["high", "standard", "draft"])
    parser.add_argument("--references-only", action="store_true")
    main(**vars(parser.parse_args()))
