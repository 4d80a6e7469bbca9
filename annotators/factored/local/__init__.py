"""The local model: finds each part in the image, and reads the adjective there."""
