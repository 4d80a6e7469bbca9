"""The attributes that rendered objects really have, and those that a config gives them."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from ..annotators.noise import UNPAIRED
from ..schemas.manifest import Manifest

Entries = Sequence[Mapping[str, Any]]


class ObjectLabels:
    """Maps a row's `objects` to pairs of attribute names: (given, true).

    Source and noisy labels belong to objects one by one, through `locations`. Where they don't,
    as when an annotator labels whole images, each object keeps its true names.
    """

    def __init__(self, manifest: Manifest, config: str) -> None:
        record = manifest.config(config)
        made = record.provenance
        self._names, self._true_names = record.attributes, manifest.vocabulary.names
        self._paired = (
            made.kind in ("source", "noise") and made.settings.get("kind") not in UNPAIRED
        )
        self._true = {(a.adjective, a.part): a.name for a in manifest.vocabulary.attributes}

    def __call__(
        self, objects: Entries, located: Sequence[int], details: Entries | None = None
    ) -> list[tuple[str, str]]:
        """An object's names are joined by commas, and a hidden part has ""."""
        found = self.lists(objects, located, details)
        return [(", ".join(given), ", ".join(true)) for given, true in found]

    def lists(
        self, objects: Entries, located: Sequence[int], details: Entries | None = None
    ) -> list[tuple[list[str], list[str]]]:
        """The same as lists. `details` is the row's `object_details`, if it has that column."""
        if details is None:
            true = [[self._true[found["color"], found["shape"]]] for found in objects]
        else:
            true = [[self._true_names[index] for index in own["attributes"]] for own in details]
        if not self._paired or len(located) != sum(map(len, true)):
            return [(names, names) for names in true]
        given = (self._names[index] for index in located)
        return [(list(islice(given, len(names))), names) for names in true]
