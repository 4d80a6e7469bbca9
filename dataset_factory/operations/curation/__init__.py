"""What the commands that edit and compare datasets share."""
