"""α-CLEVR's classes, scenes and images. bpy is imported only in a worker process, by `child`."""

from .scene.description import Scene
from .scene.recipe import Recipe
from .worker.renderer import Renderer

__all__ = ["Recipe", "Renderer", "Scene"]
