"""The contact sheet that the card shows."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from ..schemas.manifest import FileRecord, Manifest

if TYPE_CHECKING:
    from ..folder import Folder


def with_contact_sheet(
    folder: "Folder", add_file: Callable[[str, str, bytes], FileRecord]
) -> Manifest:
    """The manifest, with a contact sheet among its assets if it may have one."""
    return folder.manifest
