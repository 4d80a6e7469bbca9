"""Options that several functions share are declared once, as the fields of a dataclass."""

import inspect
from collections.abc import Callable, Collection
from functools import wraps
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


def takes(
    options: type, without: Collection[str] = ()
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Give a function that ends in `**options` a keyword for each field of a dataclass.

    The keywords show in its signature, its `help()` and its command, and all others are refused.

    Example:
        >>> @takes(LabelOptions, without=["all_images"])
        ... def add(path, photos, **options): ...
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        own = inspect.signature(function)
        shared = [
            parameter.replace(kind=parameter.KEYWORD_ONLY)
            for name, parameter in inspect.signature(options).parameters.items()
            if name not in without and name not in own.parameters
        ]
        signature = own.replace(parameters=[*list(own.parameters.values())[:-1], *shared])

        @wraps(function)
        def checked(*args: Any, **keywords: Any) -> R:
            signature.bind(*args, **keywords)
            return function(*args, **keywords)

        checked.__signature__ = signature  # type: ignore[attr-defined]
        described = str(options.__doc__).partition("Args:")[2].partition("\n\n")[0]
        checked.__doc__ = f"{function.__doc__}\n    Options of {options.__name__}:{described}\n"
        return checked

    return decorate
