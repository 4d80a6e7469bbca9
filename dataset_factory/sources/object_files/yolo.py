"""YOLO's text files, one for each photo: boxes, outlines, turned boxes and poses."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import yaml

from ...parallel.progress import note
from ...schemas.errors import DatasetFactoryError, counted, first_line, listing
from ...schemas.objects import Object, Photo
from ..images.index import ImageIndex
from ..text_files import read_text
from .box_file import FRACTIONS, BoxFile, as_xywh, bounds, drawn, finite, outline, reading

#: Text files that list classes or photos, and hold no boxes.
NAME_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")
_PHOTO_LISTS = ("train.txt", "val.txt", "valid.txt", "test.txt")
#: A position may pass the photo's edge, but a larger number is in pixels.
_LARGEST = 2


def is_box_text(path: Path) -> bool:
    is_list = path.name in (*NAME_LISTS, *_PHOTO_LISTS) or path.name.lower().startswith("readme")
    return path.suffix.lower() == ".txt" and not is_list


def read_yolo(
    where: Path, texts: Sequence[Path], name_files: Sequence[Path], index: ImageIndex, skip: bool
) -> BoxFile:
    """The paths in data.yaml are often another machine's, so only its `names` are read."""
    (names, pose), *others = list(map(_read_names, name_files)) or [({}, (0, 0))]
    if any(other != names for other, _ in others):
        raise DatasetFactoryError(
            f"{listing(name_files)} list different classes. Name the right one in `labels`."
        )
    if not name_files:
        note(f"No data.yaml or classes.txt is in {where}, so the categories are numbers.")
    file = BoxFile(where, "YOLO", categories=list(names.values()), found=True)
    text_of = dict(_pairs(texts, index))
    if lost := sorted(set(texts) - set(text_of.values())):
        problem = f"{counted(len(lost), 'label file')} in {where} has no photo: {listing(lost, 3)}."
        if not (skip and text_of):
            raise DatasetFactoryError(f"{problem} To read the others, give `skip_missing=True`.")
        note(problem)
    for name in index.ids:  # YOLO takes a photo without a text file for one without objects.
        objects = []
        lines = read_text(text_of[name], "utf-8").splitlines() if name in text_of else []
        for number, line in enumerate(lines, 1):
            with reading(f"{text_of[name]}, line", number):
                objects += [_object(line.split(), names, pose)] if line.strip() else []
        file.photos.append((Photo(name, FRACTIONS), objects))
    return file


def _pairs(texts: Sequence[Path], index: ImageIndex) -> Iterator[tuple[str, Path]]:
    """A photo's text lies beside it or in `labels` for `images`. Else the name alone decides."""
    by_place = {text.absolute().with_suffix(""): text for text in texts}
    left: dict[str, list[str]] = {}
    for name, photo in index.files.items():
        beside = photo.absolute().with_suffix("")
        apart = Path("/labels/".join(beside.as_posix().rsplit("/images/", 1)))
        if text := by_place.get(apart) or by_place.get(beside):
            yield name, text
            by_place.pop(text.absolute().with_suffix(""))
        else:
            left.setdefault(photo.stem, []).append(name)
    for text in by_place.values():
        names = left.get(text.stem, [])
        if len(names) > 1:
            names = [name for name in names if text.parent.name in name.split("/")] or names
        if len(names) > 1:
            raise DatasetFactoryError(f"{text} may be about {listing(names)}. Put it beside one.")
        if names:
            left[text.stem].remove(name := names[0])
            yield name, text


def _read_names(path: Path) -> tuple[dict[int, str], tuple[int, int]]:
    """The categories by their numbers, and how many keypoints of how many numbers a pose has."""
    if path.suffix.lower() not in (".yaml", ".yml"):
        return dict(enumerate(map(str.strip, read_text(path).strip().splitlines()))), (0, 0)
    try:  # BaseLoader leaves names such as `no` and `010` as they are written.
        content = yaml.load(read_text(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise DatasetFactoryError(f"{path} is not valid YAML: {first_line(error)}.") from error
    with reading(path):
        names, (points, each) = content["names"], content.get("kpt_shape", (0, 0))
        numbered = enumerate(names) if isinstance(names, list) else names.items()
        return {int(number): name.strip() for number, name in numbered}, (int(points), int(each))


def _object(words: list[str], names: dict[int, str], pose: tuple[int, int]) -> Object:
    """A line has the class, then a box's centre and size or an outline, and perhaps a score."""
    number, *values = map(finite, words)
    if number % 1 or number < 0 or (names and number not in names):
        raise ValueError(f"there is no class {words[0]} among the {len(names)} names")
    other: dict[str, object] = {}
    if len(values) % 2 != pose[0] * pose[1] % 2 or len(values) == 5:
        other["score"] = values.pop()
    if pose[0] and len(values) == 4 + pose[0] * pose[1]:
        points = [values[at : at + pose[1]] for at in range(4, len(values), pose[1])]
        other["keypoints"] = [n for x, y, *seen in points for n in (x, y, int([*seen, 2][0]))]
        values = values[:4]
    if len(values) < 4:
        raise ValueError("a line needs a class, and the centre, width and height of a box")
    if max(values) > _LARGEST:
        raise ValueError(
            f"YOLO's positions go from 0 to 1, but one is {max(values):g}. For poses, give "
            "`kpt_shape` in data.yaml"
        )
    polygons = [outline(values)] if len(values) > 4 else []
    box = bounds(polygons) if polygons else as_xywh(values, "cxcywh")
    return drawn(None, box, names.get(int(number), int(number)), {}, other, polygons=polygons)
