"""Holds the meshes and floor pictures that scenes refer to by name.

A name includes the hash of the content, so files of different datasets never clash.
"""

import hashlib
import re
from collections.abc import Mapping

from ...schemas.errors import DatasetFactoryError

_NAME = re.compile(r"(mesh-[0-9a-f]{16}\.npz|floor-[0-9a-f]{16}\.png)")
_CONTENTS: dict[str, bytes] = {}


def is_stored(name: str) -> bool:
    """Whether this is the name of such a file, and not a user's path or something built in."""
    return _NAME.fullmatch(name) is not None


def plain_name(name: str) -> str:
    """A stored file's name without its hash."""
    return re.sub(r"-[0-9a-f]+", "", name, count=1)


def store(name: str, content: bytes) -> str:
    """Keep a "mesh.npz" or a "floor.png", and return the name by which scenes know it."""
    hashed = name.replace(".", f"-{hashlib.sha256(content).hexdigest()[:16]}.")
    _CONTENTS[hashed] = content
    return hashed


def restore(files: Mapping[str, bytes]) -> None:
    """Make files available again under the hashed names that `store` gave them."""
    for name, content in files.items():
        if store(plain_name(name), content) != name:
            raise DatasetFactoryError(f"{name} is damaged: its hash is not that in its name.")


def content_of(name: str) -> bytes:
    """A file that was stored or restored in this process."""
    if name not in _CONTENTS:
        raise DatasetFactoryError(
            f"This needs the file {name}, which is stored with its dataset. Name that folder: "
            "as the recipe, or as in Renderer(dataset=DIR)."
        )
    return _CONTENTS[name]
