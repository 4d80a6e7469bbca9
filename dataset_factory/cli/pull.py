"""The `pull` command."""

import dataset_factory as api

from .app import app
from .info import print_info
from .options import Configs, Json, NewFolder, Repo


@app.command()
def pull(repo: Repo, path: NewFolder, config: Configs = None, json: Json = False) -> None:
    """Download a published dataset into a folder. USER/REPO@TAG names a release."""
    print_info(api.pull(repo, path, config=config), json)
