"""The whole story at a small size: render, add noise, annotate, evaluate, report and load."""

import shutil
import sys
from pathlib import Path

import datasets

import dataset_factory as df


def main(out: Path) -> None:
    path = out / "alpha-clevr"
    print("Rendering 40 classes × 6 images, and making 30% of the training labels wrong")
    df.generate(path, classes=40, images_per_class=6, walr=0.3)
    folder = df.Folder.open(path)
    sheet = shutil.copy(folder.path(folder.manifest.assets["sheet"]), out / "contact-sheet.jpg")
    print(datasets.load_dataset(str(path), "walr-0.3"))
    print(f"Contact sheet: {sheet}")

    print("\nLabelling all 24 attributes from the noisy labels of 16")
    df.annotate(path, source="walr-0.3")
    novel = df.evaluate_attributes(path, "factored").novel
    print(f"Novel attributes: mAUROC {novel.mauroc:.3f}, F1 {novel.f1:.3f}")

    print("\nZero-shot classification with the new labels")
    for method, scores in df.evaluate_gzsl(path, "factored", methods=["eszsl"]).results.items():
        print(f"{method}: ZSL {scores.zsl:.1f}%, calibrated H {scores.calibrated_harmonic:.1f}%")

    df.validate(path)
    df.report(path, out=out / "report.html")
    row = datasets.load_dataset(str(path), "factored", split="test_unseen")[0]
    names = df.info(path).configs["factored"].attributes
    print(
        f"\n{row['id']} has:",
        [name for name, has in zip(names, row["attributes"], strict=True) if has],
    )
    print(f"Report: {out / 'report.html'}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "demo"))
