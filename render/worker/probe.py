"""Whether this machine can render."""

from ..messages import BlenderInfo
from .renderer import Renderer


def probe() -> BlenderInfo:
    """Start Blender and list its devices, or raise an error that says what to install."""
    with Renderer("auto", threads=1) as renderer:
        return renderer.blender
