"""Random objects, written in each format as its own tool writes it."""

import json
from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr

import numpy as np
import pandas as pd
from PIL import Image

import dataset_factory as df
from dataset_factory.folder.objects import read_objects

CATEGORIES, COLOURS = ["Car", "no", "tram & bus"], ["dark blue", "red", "vert é"]


class Thing(NamedTuple):
    """`colour` and `parked` are None where nobody has answered."""

    box: tuple[int, int, int, int]
    category: str
    colour: str | None
    parked: bool | None

    @property
    def attributes(self):
        both = {"colour": self.colour, "parked": self.parked}
        return {name: value for name, value in both.items() if value is not None}


def random_scenes(home, seed, count=3):
    """Photos in `home`, and for each name its size and things. Every option is used."""
    rng, scenes = np.random.default_rng(seed), {}
    home.mkdir(parents=True)
    for number in range(count):
        size, things = tuple(rng.integers(30, 90, 2).tolist()), []
        Image.fromarray(rng.integers(0, 256, (*size[::-1], 3), np.uint8)).save(
            home / f"{number}.png"
        )
        for at in range(3 + rng.integers(3) if number == 0 else rng.integers(1, 4)):
            corner = rng.integers(0, np.subtract(size, 5))
            box = tuple(np.r_[corner, rng.integers(5, size - corner + 1)].tolist())
            picks = [at] * 3 if number == 0 and at < 3 else rng.integers(0, (3, 4, 3))
            lists = CATEGORIES, [*COLOURS, None], [True, False, None]
            things.append(
                Thing(box, *(some[pick] for some, pick in zip(lists, picks, strict=True)))
            )
        scenes[f"{number}.png"] = size, things
    return scenes


def each(scenes):
    return [(name, size, thing) for name, (size, things) in scenes.items() for thing in things]


def as_coco(scenes):
    ids = {name: 100 - number for number, name in enumerate(scenes)}
    return {
        "info": {"year": 2020},
        "images": [
            {"id": ids[name], "file_name": name, "width": w, "height": h, "license": 3}
            for name, ((w, h), _) in scenes.items()
        ],
        "categories": [
            {"id": 9 - 2 * at, "name": name, "supercategory": "thing"}
            for at, name in enumerate(CATEGORIES)
        ],
        "annotations": [
            {
                "id": 500 + 3 * at,
                "image_id": ids[name],
                "category_id": 9 - 2 * CATEGORIES.index(thing.category),
                "bbox": list(thing.box),
                "area": 12.5,
                "iscrowd": 0,
                "segmentation": [],
                "attributes": thing.attributes | {"occluded": False, "rotation": 0.0},
            }
            for at, (name, _, thing) in enumerate(each(scenes))
        ],
    }


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return path


def coco(scenes, out):
    return save(out / "instances.json", as_coco(scenes))


def yolo(scenes, out):
    for name, ((width, height), things) in scenes.items():
        lines = [
            f"{CATEGORIES.index(t.category)} {(x + w / 2) / width} {(y + h / 2) / height} "
            f"{w / width} {h / height}\r\n"
            for t in things
            for x, y, w, h in [t.box]
        ]
        save(out / "labels" / name.replace(".png", ".txt"), "".join(lines))
    return save(
        out / "data.yaml", "train: D:/x\nnames:\n" + "".join(f"- {c}\n" for c in CATEGORIES)
    )


def voc(scenes, out):
    for name, ((width, height), things) in scenes.items():
        text = "<filename>old.jpg</filename>"
        text += f"<size><width>{width}</width><height>{height}</height></size>"
        for thing in things:
            x, y, w, h = thing.box
            corners = {"xmin": x + 1, "ymin": y + 1, "xmax": x + w, "ymax": y + h}
            text += f"<object><name>{escape(thing.category)}</name><pose>Unspecified</pose>"
            text += "<difficult>0</difficult><bndbox>"
            text += "".join(f"<{key}>{n}</{key}>" for key, n in corners.items())
            text += "</bndbox><attributes>"
            for key, value in thing.attributes.items():
                text += f"<attribute><name>{key}</name><value>{value}</value></attribute>"
            text += "</attributes></object>"
        save(out / name.replace(".png", ".xml"), f"<annotation>{text}</annotation>")
    return out


def vaw(scenes, out):
    records = [
        {
            "image_id": name.removesuffix(".png"),
            "instance_id": f"v{at}",
            "instance_bbox": list(thing.box),
            "instance_polygon": None,
            "object_name": thing.category,
            "positive_attributes": ["parked"] * (thing.parked is True),
            "negative_attributes": ["parked"] * (thing.parked is False),
        }
        for at, (name, _, thing) in enumerate(each(scenes))
    ]
    return save(out / "vaw.json", records)


def cvat(scenes, out):
    text = ""
    for number, (name, ((width, height), things)) in enumerate(scenes.items()):
        text += f'<image id="{number}" name="{name}" width="{width}" height="{height}">'
        for thing in things:
            x, y, w, h = thing.box
            text += f'<box label={quoteattr(thing.category)} source="manual" occluded="0" '
            text += f'xtl="{x:.2f}" ytl="{y:.2f}" xbr="{x + w:.2f}" ybr="{y + h:.2f}" z_order="0">'
            for key, value in {"colour": "__undefined__", **thing.attributes}.items():
                text += f'<attribute name="{key}">{str(value).lower()}</attribute>'
            text += "</box>"
        text += "</image>"
    return save(out / "annotations.xml", f"<annotations><version>1.1</version>{text}</annotations>")


def label_studio(scenes, out):
    tasks = []
    for number, (name, (size, things)) in enumerate(scenes.items()):
        results = []
        for at, thing in enumerate(things):
            percent = 100 * np.divide(thing.box, size * 2)
            box = dict(zip(("x", "y", "width", "height"), percent, strict=True)) | {"rotation": 0}
            common = {"id": f"r{number}{at}", "to_name": "img", "original_width": size[0]}
            common["original_height"] = size[1]
            value = box | {"rectanglelabels": [thing.category]}
            results.append(
                common | {"from_name": "label", "type": "rectanglelabels", "value": value}
            )
            for key, answer in thing.attributes.items():
                value = box | {"choices": [{True: "Yes", False: "No"}.get(answer, answer)]}
                results.append(common | {"from_name": key, "type": "choices", "value": value})
        data = {"photo": f"/data/upload/3/0a1b2c3d-{name}"}
        tasks.append({"id": 40 + number, "data": data, "annotations": [{"result": results}]})
    return save(out / "project.json", tasks)


def table(scenes, out):
    rows = [
        {"filename": name, "width": size[0], "height": size[1], "class": thing.category}
        | {"xmin": x, "ymin": y, "xmax": x + w, "ymax": y + h, **thing.attributes}
        for name, size, thing in each(scenes)
        for x, y, w, h in [thing.box]
    ]
    return save(out / "boxes.csv", pd.DataFrame(rows).to_csv(index=False))


#: Each format's writer, and the questions that the format can hold.
WRITERS = {
    **dict.fromkeys((coco, voc, cvat, label_studio, table), ("category", "colour", "parked")),
    vaw: ("category", "parked"),
    yolo: ("category",),
}


def contents(root):
    """For each object in the file's order: its row's id, the object, and its answers."""
    folder = df.Folder.open(root)
    frame = folder.to_pandas()[[question.name for question in folder.manifest.vocabulary.questions]]
    found = read_objects(folder).objects
    return [(one, frame.loc[one.id].dropna().to_dict()) for one in found]
