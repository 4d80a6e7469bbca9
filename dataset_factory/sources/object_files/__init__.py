"""Files of boxes, polygons and masks: COCO, YOLO, VOC, VAW, CVAT, Label Studio and tables."""
