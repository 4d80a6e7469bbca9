"""The vocabulary file, in which users write their questions."""
