"""The attributes that rendered objects really have, and those that a config gives them."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..schemas.manifest import Manifest


class ObjectLabels:
    """Maps a row's `objects` to pairs of attribute names: (given, true).

    Source and noisy labels belong to objects one by one, through `locations`. An annotator labels
    whole images, so there each object keeps its true name.
    """

    def __init__(self, manifest: Manifest, config: str) -> None:
        record = manifest.config(config)
        self._names = record.attributes
        self._per_object = record.provenance.kind != "annotation"
        self._true = {(a.adjective, a.part): a.name for a in manifest.vocabulary.attributes}

    def __call__(
        self, objects: Sequence[Mapping[str, Any]], located: Sequence[int]
    ) -> list[tuple[str, str]]:
        true = [self._true[found["color"], found["shape"]] for found in objects]
        given = [self._names[index] for index in located] if self._per_object else true
        return list(zip(given, true, strict=True))
