"""`pull`: a published dataset as a folder that every command can work on."""

from collections.abc import Sequence
from pathlib import Path

from ..folder.selection import with_configs
from ..hub import names
from ..hub.baseline import inherit
from ..hub.copying import card_of, commit_with_card, copy_files
from ..hub.remote import open_published
from ..pages.editing import create
from .info import Info, info


def pull(repo: str, path: str | Path, *, config: str | Sequence[str] | None = None) -> Info:
    """Download `USER/REPO` or `USER/REPO@TAG` into a new folder. `config` picks configs."""
    published = open_published(names.parse(repo))
    manifest = with_configs(published.manifest, config)
    files = list(manifest.files.values())
    with create(path, manifest) as editor:
        published.fetch(files)
        copy_files(published, files, editor.root)
        commit_with_card(editor, card_of(published))
        inherit(published, editor.folder, manifest, card_of(editor.folder))
    return info(editor.root)
