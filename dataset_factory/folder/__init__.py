"""The dataset folder: `Folder` reads it, and `Editor` prepares an atomic change."""

from .editor import Editor
from .reader import Folder, FolderLike

__all__ = ["Editor", "Folder", "FolderLike"]
