"""The processes that hold Blender, and the messages that they exchange."""
