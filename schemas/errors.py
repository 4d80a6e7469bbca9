"""The one exception that users are meant to see."""

from collections.abc import Iterable


class DatasetFactoryError(Exception):
    """A problem that the user can fix. The message names the cause and the remedy."""


def listing(items: Iterable[object], most: int = 8) -> str:
    """Join items for a message, cutting a long list short."""
    texts = [str(item) for item in items]
    more = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more
