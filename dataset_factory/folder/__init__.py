"""The dataset folder: `Folder` reads it, `edit` and `create` change it atomically."""

from .editor import Editor, create, edit
from .reader import Folder

__all__ = ["Editor", "Folder", "create", "edit"]
