"""Training the backbone itself, and joining it with a method question by question."""
