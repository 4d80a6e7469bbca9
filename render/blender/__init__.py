"""Drawing a scene. Only this folder imports bpy, and only in a worker process."""
