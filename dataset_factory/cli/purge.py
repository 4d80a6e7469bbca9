"""The `purge` command."""

import dataset_factory as api

from ..schemas.errors import counted
from .app import app
from .options import Directory, Json
from .output import print_json


@app.command()
def purge(path: Directory, json: Json = False) -> None:
    """Erase removed photos from the undo records and caches. It ends undo."""
    result = api.purge(path)
    if json:
        print_json(result)
        return
    print(
        f"Deleted {counted(result.records, 'undo record')} and erased "
        f"{counted(result.features, 'cached feature map')}. Removed photos may still be in the "
        "history of a Hub or git repository, in exports and reports, and in the cache of "
        "`datasets`."
    )
