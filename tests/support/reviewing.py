"""A dataset to review, and plain requests to its server."""

import json
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit
from uuid import uuid4

import numpy as np
from PIL import Image, ImageDraw

import dataset_factory as df
from dataset_factory.schemas.vocabulary import Attribute, Vocabulary
from support.annotating import BACKBONE

MODELS = {"text_model": "none", "backbone": BACKBONE}
MARKUP = "</script><img src=x onerror=alert(1)> $x"
COLOURS = {"red": (200, 30, 30), "green": (30, 160, 40), "blue": (40, 70, 220)}
#: Exactly one colour, and a bar or none.
NAMES = (*(f"colour::{colour}" for colour in COLOURS), MARKUP)
ROWS, LABELLED, TESTED = 60, 24, 6
#: This row is labelled with the wrong colour.
WRONG = "00"


def truth(row_id):
    number = int(row_id)
    return [*(int(number % 3 == colour) for colour in range(3)), number // 3 % 2]


def make_discs(path):
    """Coloured discs, of which the first are labelled. The last is a copy of another."""
    attributes = [Attribute(name=name) for name in NAMES]
    vocabulary = Vocabulary(attributes=attributes, one_of=[NAMES[:3]]).with_seen(NAMES)
    rows = [_row(number) for number in range(ROWS)]
    rows[0]["attributes"] = [0, 1, 0, 0]
    rows[-1]["image"] = rows[-1 - 2 * TESTED]["image"]
    return df.write_dataset(path, rows, vocabulary=vocabulary, classes=["a", MARKUP], source=MARKUP)


def _row(number):
    rng, labels = np.random.default_rng(number), truth(number)
    image = Image.fromarray(rng.integers(150, 220, (6, 8, 3), np.uint8)).resize((128, 96))
    pen, (x, y) = ImageDraw.Draw(image), rng.integers(30, 60, 2).tolist()
    pen.ellipse((x - 25, y - 25, x + 25, y + 25), list(COLOURS.values())[number % 3])
    if labels[3]:
        pen.rectangle((100, 5, 120, 90), (0, 0, 0))
    return {
        "id": f"{number:02}",
        "image": image,
        "class": ["a", MARKUP][number % 2],
        "split": "test_seen" if number >= ROWS - TESTED else "train",
        "attributes": labels if number < LABELLED else [-1] * 4,
    }


def labels_of(path, row_id):
    return df.Folder.open(path).labels().align([row_id]).attributes[0].tolist()


def request(link, path, body=None, headers=None, **query):
    """The status and content of one request. `token=None` leaves the token out."""
    parts = urlsplit(link)
    query = {"token": parts.query.removeprefix("token="), **query}
    address = f"{path}?{urlencode({k: v for k, v in query.items() if v is not None})}"
    connection = HTTPConnection(parts.netloc, timeout=120)
    try:
        content = None if body is None else json.dumps(body)
        connection.request("GET" if body is None else "POST", address, content, headers or {})
        response = connection.getresponse()
        content = response.read()
    finally:
        connection.close()
    is_json = response.getheader("content-type") == "application/json"
    return response.status, json.loads(content) if is_json else content


def ask(link, name, **body):
    status, content = request(link, f"/api/{name}", body)
    assert status == 200, content
    return content


def answer(photo, seen=None, tab="tab", skip=False, **answers):
    """One action, as the page sends it."""
    photos = [{"id": photo, "answers": answers, "seen": seen or {}, "skip": skip}]
    return {"kind": "answer", "id": uuid4().hex, "tab": tab, "photos": photos}


def send(link, action):
    """Gives why any photo was left alone."""
    return ask(link, "sync", tab=action["tab"], requests=[action])["problems"][action["id"]]
