"""What the commands that edit a dataset share."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from ..schemas.errors import listing
from .output import print_json

if TYPE_CHECKING:
    from ..operations.curation.outcome import Edit

NewNames = Annotated[
    bool, Option("--new-names", help="Take unknown attributes and classes as new, not as slips.")
]


def print_edit(edit: "Edit", json: bool) -> None:
    if json:
        print_json(edit)
        return
    print(f"{edit.summary}.")
    if stale := [*edit.stale_configs, *edit.stale_results]:
        print(f"Stale until `dataset-factory refresh DIR`: {listing(stale)}.")
