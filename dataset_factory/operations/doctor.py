"""`doctor`: what works on this machine."""

import platform
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..schemas.errors import DatasetFactoryError
from ..schemas.result import Result, text_table
from ..schemas.versions import installed


@dataclass(frozen=True)
class Check:
    """`detail` says what was found, or what to do. Most users can do without an `optional` one."""

    name: str
    ok: bool
    detail: str
    optional: bool = False


@dataclass(frozen=True)
class Diagnosis(Result, rows="checks"):
    ok: bool
    checks: tuple[Check, ...]

    def describe(self) -> str:
        rows = (
            [c.name, "yes" if c.ok else "no" + " (optional)" * c.optional, c.detail]
            for c in self.checks
        )
        return text_table(["check", "works", "detail"], rows)

    def failed(self) -> bool:
        return not self.ok


def doctor() -> Diagnosis:
    """Check what works on this machine, and how to fix the rest.

    It starts Blender and imports the libraries. Nothing is downloaded or written.

    Command (Check):
        dataset-factory doctor

    Example:
        >>> [check.detail for check in doctor().checks if not check.ok]
    """
    checks = (
        _check("Machine", _machine),
        _check("Datasets", _datasets),
        _check("Rendering", _rendering),
        _check("Annotating", _annotating),
        _check("Hub login", _login, optional=True),
        _check("Ray", _ray, optional=True),
    )
    return Diagnosis(all(check.ok or check.optional for check in checks), checks)


def _check(name: str, look: Callable[[], str], optional: bool = False) -> Check:
    try:
        return Check(name, True, look(), optional)
    except DatasetFactoryError as error:
        return Check(name, False, str(error), optional)
    except Exception as error:  # a broken install fails at import in many ways
        detail = f"{type(error).__name__}: {error}. Install again in a new virtual environment."
        return Check(name, False, detail, optional)


def _machine() -> str:
    from loky import cpu_count

    return (
        f"dataset-factory {installed('dataset-factory')}, Python {platform.python_version()}, "
        f"{cpu_count()} cores, {shutil.disk_usage(Path.cwd()).free / 1e9:.0f} GB free here"
    )


def _datasets() -> str:
    import datasets
    import pandera.pyarrow  # noqa: F401

    return f"datasets {datasets.__version__}, pyarrow {installed('pyarrow')}"


def _rendering() -> str:
    from ..render.worker.environment import DOWNLOAD, ready_python
    from ..render.worker.probe import probe

    if ready_python() is None:
        return f"not tried: this Python has no bpy, so the first `generate` downloads {DOWNLOAD}"
    blender = probe()
    found = [f"{kind} ({', '.join(names)})" for kind, names in blender.devices.items() if names]
    return f"Blender {blender.version}; devices: {', '.join(found) or 'cpu'}"


def _annotating() -> str:
    import timm

    from ..annotators.features.backbone import Backbone
    from ..annotators.features.devices import choose_device
    from ..annotators.registry import DEFAULT_BACKBONE

    device, dtype = choose_device(), Backbone(DEFAULT_BACKBONE).dtype
    return f"torch {installed('torch')}, timm {timm.__version__}; on {device} in {dtype}"


def _login() -> str:
    from huggingface_hub import get_token

    if not get_token():
        raise DatasetFactoryError("`publish` needs a token: run `hf auth login`.")
    return "a token is set"


def _ray() -> str:
    from ..parallel.cluster import require_ray

    require_ray()
    return f"ray {installed('ray')}"
