"""A dataset of objects as COCO, CVAT or Label Studio files, with what came in and the answers."""
