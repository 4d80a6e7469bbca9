"""Find or set up a Python interpreter that can import bpy.

Each release of bpy exists for one version of Python. Where this one has none, uv builds a small
environment for the workers, once, in the user's cache.
"""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock, Timeout

from ...parallel.progress import note
from ...schemas.errors import DatasetFactoryError
from ...schemas.files import user_cache, write_atomically

#: Names an interpreter, where no argument does.
VARIABLE = "DATASET_FACTORY_BLENDER_PYTHON"
#: The bpy for each version of Python, as in pyproject.toml. The first is preferred.
BPY = {"3.11": "bpy>=5.0.1,<5.1", "3.13": "bpy>=5.1,<6"}
#: What a worker imports beside bpy, by module.
LIBRARIES = {
    "numpy": "numpy>=1.26",
    "PIL": "pillow>=11",
    "pydantic": "pydantic>=2.9",
    "yaml": "pyyaml>=6",
}
DOWNLOAD = "bpy with NumPy, Pillow, pydantic and PyYAML (about 400 MB, and 1 GB on disk)"
_INSPECT = f"""
import sys
from importlib.util import find_spec
print("%d.%d" % sys.version_info[:2], all(map(find_spec, {["bpy", *LIBRARIES]})))
"""
_BUILD = "env-"


def blender_python(named: str | Path | None = None) -> tuple[str, ...]:
    """The command line of an interpreter that has bpy. If there is none, one is set up first."""
    return ready_python(named) or (_set_up(_named(named)), "-I")


def ready_python(named: str | Path | None = None) -> tuple[str, ...] | None:
    """The command line of an interpreter that has bpy, or None if one must be set up first."""
    if base := _named(named):
        version, complete = _inspect(base)
        if complete:
            return base, "-I"
        if version not in BPY:
            found = f"is Python {version}" if version else "can't be run"
            raise DatasetFactoryError(
                f"{base} {found}, and Blender needs Python {' or '.join(BPY)}. Name one of those "
                f"as `python`, or name none there and in {VARIABLE}."
            )
    elif find_spec("bpy"):
        return sys.executable, "-P"
    _require_wheels()
    built = _built(_home(base))
    return (built, "-I") if built else None


def _named(named: str | Path | None) -> str | None:
    if not (named := named or os.environ.get(VARIABLE)):
        return None
    path = str(Path(named).expanduser())
    return str(Path(shutil.which(path) or path).absolute())


@cache
def _inspect(python: str) -> tuple[str | None, bool]:
    """An interpreter's version, None if it doesn't run, and whether it can be a worker."""
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        command = [python, "-I", "-c", _INSPECT]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60, input="")
        version, complete = done.stdout.split()
        return version, complete == "True"
    return None, False


def _require_wheels() -> None:
    system, machine = platform.system(), platform.machine()
    if (system, machine) in (("Linux", "aarch64"), ("Darwin", "x86_64")):
        raise DatasetFactoryError(
            f"Rendering needs bpy (Blender as a module), which PyPI doesn't have for {system} on "
            f"{machine}. Render on x86-64 Linux, Windows or Apple silicon, or give `python` an "
            "interpreter with a bpy of your own. All other commands work here."
        )


def _home(base: str | None) -> Path:
    """The cache folder for these requirements, this base interpreter and this kind of machine."""
    facts = repr((BPY, LIBRARIES, base, platform.system(), platform.machine()))
    return user_cache().absolute() / "blender" / hashlib.sha256(facts.encode()).hexdigest()[:12]


def _interpreter(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def _built(home: Path) -> str | None:
    """The interpreter of a finished setup, if any. The file `ready` is written last."""
    with suppress(OSError, ValueError):
        python = _interpreter(home / (home / "ready").read_text("ascii"))
        if python.exists() and _inspect(str(python))[1]:
            return str(python)
    return None


def _set_up(base: str | None) -> str:
    home = _home(base)
    try:
        home.mkdir(parents=True, exist_ok=True)
        lock = FileLock(home / "lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            note("Waiting for another command that is setting up Blender …")
            lock.acquire()
        try:
            return _built(home) or _build(home, base or _installed_python())
        finally:
            lock.release()
    except OSError as error:
        raise DatasetFactoryError(
            f"Blender can't be set up in {home}: {error}. Free some space, or set the environment "
            "variable DATASET_FACTORY_CACHE to another folder."
        ) from error


def _build(home: Path, base: str | None) -> str:
    """Install bpy in a new folder. The uv of a killed attempt may still be writing to its own."""
    for abandoned in home.glob(f"{_BUILD}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    version = (base and _inspect(base)[0]) or next(iter(BPY))
    interpreter = f"for {base}" if base else f"and Python {version} (about 30 MB)"
    note(f"Setting up Blender, once: downloading {DOWNLOAD} {interpreter}, into {home}.")
    environment = Path(tempfile.mkdtemp(prefix=_BUILD, dir=home))
    python = str(_interpreter(environment))
    try:
        _uv(home, "venv", "--no-project", "--python", base or version, str(environment))
        _uv(home, "pip", "install", "--python", python, BPY[version], *LIBRARIES.values())
    except BaseException:
        shutil.rmtree(environment, ignore_errors=True)
        raise
    write_atomically(home / "ready", environment.name.encode())
    return python


def _installed_python() -> str | None:
    fitting = (p for version in BPY for p in _candidates(version) if _inspect(p)[0] == version)
    return next(fitting, None)


def _candidates(version: str) -> Iterator[str]:
    """This interpreter, what uv finds, and pyenv's versions, of which uv sees only the active."""
    yield sys.executable
    with suppress(DatasetFactoryError):
        yield _uv(user_cache(), "python", "find", "--system", "--no-project", version).strip()
    pyenv = Path(os.environ.get("PYENV_ROOT") or "~/.pyenv").expanduser()
    yield from map(str, sorted(pyenv.glob(f"versions/{version}.*/bin/python")))


def _uv(folder: Path, *arguments: str) -> str:
    """Run uv in `folder`, so that it ignores the settings of the user's current project.

    If the user has moved our cache, to keep a small home folder free, uv's downloads go there too.
    """
    from uv import find_uv_bin

    settings = {"UV_DEFAULT_INDEX": url} if (url := os.environ.get("PIP_INDEX_URL")) else {}
    if os.environ.get("DATASET_FACTORY_CACHE"):
        downloads = user_cache().absolute() / "uv"
        settings["UV_CACHE_DIR"] = str(downloads / "cache")
        settings["UV_PYTHON_INSTALL_DIR"] = str(downloads / "python")
    done = subprocess.run(
        [find_uv_bin(), "--color", "never", *arguments],
        cwd=folder,
        env=settings | dict(os.environ),
        input="",
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        reason = " ".join(done.stderr.split())[-600:]
        raise DatasetFactoryError(
            f"Blender can't be set up. uv says: {reason}\nThis needs the network once, so connect "
            "and run the command again. Or give `python` an interpreter that has bpy, "
            f"{', '.join(requirement.split('>')[0] for requirement in LIBRARIES.values())}."
        )
    return done.stdout
