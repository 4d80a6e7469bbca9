"""`pull`: a published dataset as a folder that every command can work on."""

from collections.abc import Sequence
from pathlib import Path

from ..editing import create
from ..folder.selection import with_configs
from ..hub import names
from ..hub.copying import commit_copy, copy_files
from ..hub.remote import open_published
from .info import Info, info


def pull(repo: str, path: str | Path, *, config: str | Sequence[str] | None = None) -> Info:
    """Download a published dataset into a new folder.

    You can edit that folder, and publish it as an update.

    Args:
        repo: `USER/REPO`, or `USER/REPO@TAG` for a release.
        path: A new or empty folder.
        config: The configs to take, by default all.

    Command (Share):
        dataset-factory pull USER/REPO OUT

    Example:
        >>> dataset_factory.pull("you/alpha-clevr@v1.0", "alpha", config="default")
    """
    published = open_published(names.parse(repo))
    manifest = with_configs(published.manifest, config)
    files = list(manifest.files.values())
    with create(path, manifest) as editor:
        published.fetch(files)
        copy_files(published, files, editor)
        commit_copy(published, editor)
    return info(editor.root)
