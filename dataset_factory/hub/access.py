"""Opening a dataset that is named by a folder or by a Hub id."""

from ..folder import Folder, FolderLike
from .names import hub_id


def open_dataset(path: FolderLike) -> Folder:
    """Open a folder for reading, or a published dataset, whose files arrive as they are read."""
    if name := hub_id(path):
        from .remote import open_published

        return open_published(name)
    return Folder.open(path)
