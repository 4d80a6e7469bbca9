"""The `export csv` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import dataset_factory as api

from .app import export_app
from .options import ConfigName, Json, Overwrite, Readable
from .output import print_json


@export_app.command("csv")
def export_csv(
    path: Readable,
    out: Annotated[Path, Argument(metavar="OUT", help="The CSV file to write.")],
    config: ConfigName = "default",
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Write a config's labels as a table that `import folder` and `relabel` read back."""
    result = api.export_csv(path, out, config=config, overwrite=overwrite)
    if json:
        print_json(result)
    else:
        print(f"Wrote {result.rows:,} rows of {result.attributes:,} attributes to {result.path}")
        print(f"Wrote their vocabulary to {result.vocabulary}")
