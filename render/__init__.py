"""α-CLEVR's classes, scenes and images. bpy is imported only in a worker process, by `child`."""

from .recipe import Recipe
from .renderer import Renderer
from .scene import Scene

__all__ = ["Recipe", "Renderer", "Scene"]
