"""α-CLEVR's classes, scenes and images. Only `render.blender*` modules import bpy."""
