"""Made-up photos, and a small dataset that is imported from them."""

import io

import numpy as np
from PIL import Image

import dataset_factory as df

COLOURS = ("colour::red", "colour::green", "colour::blue")
NAMES = (*COLOURS, "striped", "shiny")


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


def write_photos(folder, numbers):
    folder.mkdir(exist_ok=True)
    for number in numbers:
        (folder / f"{number}.jpg").write_bytes(jpeg(photo(number).resize((48, 36))))
    return folder


def write_csv(path, *lines):
    path.write_text("\n".join(",".join(map(str, line)) for line in lines))
    return path


def make_own(parent):
    """Photos 0.jpg to 23.jpg. Classes a and b are seen and c is not, and `shiny` has no label.

    Photo n has colour n % 3 and class n % 3, and is striped if n is odd. Those from 18 on are
    tested.
    """
    photos = write_photos(parent / "photos", range(24))
    lines = (
        [f"{n}.jpg", "abc"[n % 3], "test" if n % 3 == 2 or n >= 18 else "train"]
        + [int(n % 3 == colour) for colour in range(3)]
        + [n % 2]
        for n in range(24)
    )
    labels = write_csv(parent / "labels.csv", ["image", "class", "split", *NAMES[:4]], *lines)
    words = parent / "vocabulary.yaml"
    words.write_text(f"attributes: {list(NAMES)}\none_of: [{list(COLOURS)}]")
    df.import_folder(photos, parent / "own", labels=labels, vocabulary=words)
    return parent / "own"
