"""The one exception that users are meant to see, and the commonest checks that raise it."""

from collections.abc import Iterable

MAX_SEED = 2**32 - 1


class DatasetFactoryError(Exception):
    """A problem that the user can fix. The message names the cause and the remedy.

    A message names a parameter as Python does, in backticks: `seed`, `overwrite=True`. The
    command line shows the flag in its place.
    """


def listing(items: Iterable[object], most: int = 8) -> str:
    """Join items for a message, cutting a long list short."""
    texts = [str(item) for item in items]
    more = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def counted(number: int, one: str, several: str = "") -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{number:,} {one if number == 1 else several or one + 's'}"


def first_line(error: Exception) -> str:
    """Another library's error, cut short to stand inside one of our messages."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:200].rstrip(".:")


def check_choice(value: str, among: Iterable[str], what: str) -> None:
    if value not in among:
        raise DatasetFactoryError(
            f"There is no {what} {value!r}. Choose from {listing(among, 30)}."
        )


def check_range(value: float, low: float, high: float, what: str) -> None:
    if not low <= value <= high:
        raise DatasetFactoryError(f"{what} must be from {low:,} to {high:,}, not {value}.")


def check_seed(seed: int) -> None:
    check_range(seed, 0, MAX_SEED, "`seed`")
