"""Rendered scenes and images. bpy is imported only by `blender`, in a worker process."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .scene.description import Scene
from .scene.lights import Light
from .scene.recipe import Recipe

if TYPE_CHECKING:
    from .worker.renderer import Renderer

__all__ = ["Light", "Recipe", "Renderer", "Scene"]


def __getattr__(name: str) -> Any:
    """A worker imports this package too, and may lack the libraries that `Renderer` needs."""
    if name != "Renderer":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(".worker.renderer", __name__).Renderer
