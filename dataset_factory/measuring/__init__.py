"""Between a dataset folder and the evaluators: read their arrays, and save their results."""
