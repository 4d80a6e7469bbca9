"""A check of benchmarks/render.py's smoothed reference, against one plain render of many samples.

python benchmarks/render_converged.py WORK [SAMPLES]
"""

import sys
from pathlib import Path

import numpy as np

from dataset_factory.render import Renderer
from dataset_factory.render.blender.png import to_srgb
from dataset_factory.render.messages import Retake
from dataset_factory.render.qualities import Uniform
from render import benchmark_scenes, pixels, psnr, references, smooth_floor, ssim


def main(work: Path, samples: int) -> None:
    work.mkdir(parents=True, exist_ok=True)
    scene = benchmark_scenes("320x240")[0]
    smoothed = to_srgb(smooth_floor(references(work, [scene])[0].mean(axis=0), scene))
    with Renderer() as renderer:
        plain = pixels(renderer(Retake(scene=scene, quality=Uniform(samples=samples))).image)
        print(f"quality   SSIM to smoothed  SSIM to {samples} samples  brick dB to it")
        for quality in ("high", "standard", "draft"):
            image = np.asarray(renderer.render(scene, quality))
            scores = ssim([image], [smoothed]), ssim([image], [plain]), psnr(image, plain, scene)
            print("{:9} {:16.4f} {:21.4f} {:15.1f}".format(quality, *scores))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 2048)
