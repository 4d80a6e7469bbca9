"""The `import scores` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import dataset_factory as api

from .app import import_app
from .evaluate_attributes import print_scores
from .label_options import ImageColumn, SkipMissing
from .options import Directory, Json, without_json
from .output import print_json

if TYPE_CHECKING:
    from ..operations.evaluation.imported_configs import ImportedConfig

Name = Annotated[str, Option(help="The new config's name.")]
Replace = Annotated[bool, Option("--overwrite", help="Replace an imported config of that name.")]


@import_app.command("scores")
def import_scores(
    path: Directory,
    file: Annotated[Path, Argument(help="Ids or images, and a probability for each attribute.")],
    name: Name,
    threshold: Annotated[float, Option(help="A label is 1 from this score up.")] = 0.5,
    skip_missing: SkipMissing = False,
    image_column: ImageColumn = None,
    overwrite: Replace = False,
    json: Json = False,
) -> None:
    """Add your own model's predictions as a config, and score them."""
    (print_json if json else print_imported)(api.import_scores(**without_json(locals())))


def print_imported(result: "ImportedConfig") -> None:
    print(f"Added {result.config}: {result.attributes:,} attributes of {result.rows:,} images.")
    if result.quality:
        print_scores(result.quality)
