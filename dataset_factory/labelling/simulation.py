"""Scores that a `Simulator` makes from the true labels, with no detector."""

from dataclasses import replace

from ..annotators import one_of
from ..annotators.contract import Settings, Simulator
from ..annotators.registry import method_name
from ..folder import Folder
from ..schemas.labels import Labels
from ..schemas.manifest import Provenance
from ..schemas.model_answers import decide
from ..schemas.remake import Command
from ..schemas.versions import versions


def simulate(
    folder: Folder, kind: type[Simulator], settings: Settings, source: str, command: Command
) -> tuple[Labels, Provenance]:
    true, vocabulary = folder.labels(source), folder.manifest.vocabulary_of(source)
    groups = vocabulary.one_of_columns
    scores, how = kind.simulate(true.attributes, settings)
    scores = one_of.normalize(scores, groups)
    attributes = decide(scores, vocabulary)
    attributes[true.attributes < 0] = -1
    locations = true.locations.where(attributes[true.locations.row, true.locations.attribute] == 1)
    labels = replace(true, attributes=attributes, locations=locations, scores=scores, peaks=None)
    own = settings.model_dump(mode="json", exclude=set(Settings.model_fields))
    return labels, Provenance(
        kind="annotation",
        description=(
            f"Simulated from the true labels of {source}, test labels included: no model looked at "
            f"an image. {how} A label is 1 where its score is above 0.5"
            + (", or the best of its one_of group." if groups else ".")
        ),
        command=command,
        parent=source,
        settings={**own, "method": method_name(kind), "simulated": True},
        seed=settings.seed,
        versions=versions(),
    )
