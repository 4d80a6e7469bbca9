"""How a dataset shows itself in a notebook: a grid of photos with their answers."""

import base64
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pyarrow as pa

from ..schemas.answers import to_answers
from ..schemas.manifest import Manifest
from ..schemas.questions import NO, NONE_OF_THESE, NOT_APPLICABLE, YES
from ..schemas.vocabulary import Vocabulary
from .photos import decode

_EDGE = 160
_MOST_LINES = 8


@dataclass(frozen=True, repr=False)
class PhotoGrid:
    """`count` rows of a config, evenly spaced among all. `read` is `Folder.shard`."""

    manifest: Manifest
    config: str
    count: int
    read: Callable[..., Iterator[pa.Table]]

    def _repr_html_(self) -> str:
        manifest = self.manifest
        vocabulary = manifest.vocabulary_of(self.config)
        figures = "".join(_figure(row, vocabulary) for row in self._rows())
        made = manifest.config(self.config).provenance.description
        others = ", ".join(name for name in manifest.configs if name != self.config)
        about = f"Shown: {self.config}. {made}" + (f" Other configs: {others}." if others else "")
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'  # or a name with two $ becomes a formula
            f"<p><b>{escape(manifest.source.title)}</b>: {manifest.contents}</p>"
            f"<p>{escape(about)}</p>"
            f'<div style="display:flex;flex-wrap:wrap;gap:24px 12px">{figures}</div></div>'
        )

    def _rows(self) -> Iterator[dict[str, Any]]:
        record = self.manifest.config(self.config)
        columns = [name for name in ("id", "image", "attributes") if name in record.columns]
        total = sum(record.rows.values())
        places = np.linspace(0, total, min(self.count, total), endpoint=False).astype(int)
        for file in record.shards:
            if len(here := places[(places >= 0) & (places < file.rows)]):
                ids = [i for table in self.read(file, ["id"]) for i in table["id"].to_pylist()]
                for table in self.read(file, columns, [ids[place] for place in here]):
                    yield from table.to_pylist()
            places -= file.rows


def _figure(row: dict[str, Any], vocabulary: Vocabulary) -> str:
    picture = ""
    if "image" in row:
        image, content = decode(row["image"]["bytes"], row["id"]), io.BytesIO()
        image.thumbnail((_EDGE, _EDGE))
        image.save(content, "JPEG", quality=80)
        source = f"data:image/jpeg;base64,{base64.b64encode(content.getvalue()).decode()}"
        style = f"width:{_EDGE}px;height:{_EDGE}px;object-fit:contain;object-position:left bottom"
        picture = f'<div><img src="{source}" alt="" style="{style}"></div>'
    caption = "".join(f"<div>{escape(line)}</div>" for line in _lines(row, vocabulary))
    return (
        f'<div style="width:{_EDGE}px;font-size:12px;line-height:1.35;overflow-wrap:anywhere">'
        f"{picture}<b>{escape(row['id'])}</b>{caption}</div>"
    )


def _lines(row: dict[str, Any], vocabulary: Vocabulary) -> list[str]:
    """A row's answers. Where there are too many, those that say "no" are only counted."""
    (texts,) = to_answers(np.array([row["attributes"]], np.int8), vocabulary)
    answers = [(q.name, text) for q, text in zip(vocabulary.questions, texts, strict=True) if text]
    shown = answers
    if len(answers) > _MOST_LINES:
        shown = [pair for pair in answers if pair[1] not in (NO, NONE_OF_THESE, NOT_APPLICABLE)]
        shown = sorted(shown, key=lambda pair: pair[1] == YES)[:_MOST_LINES]
    lines = [f"{question}: {text}" for question, text in shown]
    lines += [f"and {len(answers) - len(shown)} more"] if len(shown) < len(answers) else []
    return lines or ["no answers yet"]
