"""The versions of the libraries that made something."""

from importlib.metadata import PackageNotFoundError, version


def installed(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None


def versions(*packages: str) -> dict[str, str]:
    """The versions of this package, NumPy, PyArrow and `packages`, as far as installed."""
    names = ("dataset-factory", "numpy", "pyarrow", *packages)
    return {name: found for name in names if (found := installed(name))}
