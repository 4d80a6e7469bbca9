"""Blender's own Python. The real uv builds it, from tiny wheels that stand in for the libraries."""

import os
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from dataset_factory import DatasetFactoryError
from dataset_factory.operations.doctor import _rendering
from dataset_factory.render.worker import environment
from dataset_factory.render.worker.environment import LIBRARIES, blender_python, ready_python
from dataset_factory.render.worker.process import package_loader

#: Each wheel's name and version, and its module.
WHEELS = {
    "bpy-5.0.1": "bpy",
    "bpy-5.1.0": "bpy",
    "numpy-2.0": "numpy",
    "pillow-11.0": "PIL",
    "pydantic-2.9": "pydantic",
    "pyyaml-6.0": "yaml",
}


def offer_wheels(folder):
    for name, module in WHEELS.items():
        project, version = name.split("-")
        with zipfile.ZipFile(folder / f"{name}-py3-none-any.whl", "w") as wheel:
            wheel.writestr(f"{module}.py", "")
            metadata = f"Metadata-Version: 2.1\nName: {project}\nVersion: {version}\n"
            wheel.writestr(f"{name}.dist-info/METADATA", metadata)
            wheel.writestr(f"{name}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr(f"{name}.dist-info/RECORD", "")


@pytest.fixture
def wheels(tmp_path, monkeypatch):
    """As if this Python had no bpy, with no network, and with an empty folder for an index."""
    command = [*blender_python(), "-c", "import sys; print(sys._base_executable)"]
    base = Path(subprocess.check_output(command, text=True).strip())
    (folder := tmp_path / "wheels").mkdir()
    monkeypatch.setenv("PATH", f"{base.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(environment, "find_spec", lambda name: None)
    monkeypatch.delenv(environment.VARIABLE, raising=False)
    monkeypatch.setenv("DATASET_FACTORY_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("UV_CACHE_DIR", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home-cache"))
    monkeypatch.setenv("UV_FIND_LINKS", str(folder))
    monkeypatch.setenv("UV_OFFLINE", "1")
    return folder


def builds(tmp_path):
    return list(tmp_path.glob("cache/blender/*/env-*"))


def test_without_a_network_it_says_so_and_works_later(wheels, tmp_path, caplog):
    assert "first `generate` downloads bpy" in _rendering() and not (tmp_path / "cache").exists()
    with pytest.raises(DatasetFactoryError, match=r"(?s)uv says.*bpy.*needs the network once"):
        blender_python()
    assert not builds(tmp_path) and ready_python() is None
    offer_wheels(wheels)
    command = blender_python()
    assert "downloading bpy" in caplog.text and "and Python 3" not in caplog.text
    subprocess.run([*command, "-c", "import bpy, PIL"], check=True)
    assert ready_python() == command == blender_python(command[0])


def test_uvs_downloads_follow_our_cache(wheels, tmp_path):
    offer_wheels(wheels)
    blender_python()
    assert list(tmp_path.glob("cache/uv/**/bpy.py")) and not (tmp_path / "home-cache").exists()


def test_two_first_runs_share_one_environment(wheels, tmp_path):
    offer_wheels(wheels)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(blender_python, [None, None])
    assert first == second and len(builds(tmp_path)) == 1


def test_what_a_killed_set_up_left_is_never_used(wheels, tmp_path):
    offer_wheels(wheels)
    killed = blender_python()
    next(tmp_path.glob("cache/blender/*/ready")).unlink()  # it is written last
    assert ready_python() is None
    assert blender_python() != killed and len(builds(tmp_path)) == 1


def test_a_named_interpreter_is_the_base_or_is_refused(wheels, tmp_path, monkeypatch, caplog):
    offer_wheels(wheels)
    bare = tmp_path / "bare"
    subprocess.run([blender_python()[0], "-m", "venv", "--without-pip", bare], check=True)
    monkeypatch.setenv(environment.VARIABLE, str(named := environment._interpreter(bare)))
    assert blender_python()[0] != str(named) and f"for {named}" in caplog.text
    monkeypatch.setattr(environment, "BPY", {"3.99": "bpy"})
    with pytest.raises(DatasetFactoryError, match=r"is Python 3\.1\d, and Blender needs.*3\.99"):
        blender_python(named)


def test_a_worker_imports_only_the_libraries_that_are_installed_for_it():
    script = package_loader() + (
        "from unittest.mock import Mock\n"
        "sys.modules.update(bpy=Mock(), mathutils=Mock())\n"
        "before = set(sys.modules)\n"
        "import dataset_factory.render.worker.child, dataset_factory.render.blender.session\n"
        "print(*{m.split('.')[0] for m in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    found = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    of_pydantic = ("pydantic_core", "annotated_types", "typing_")
    helpers = ("dataset_factory", "_", "cython_runtime", *of_pydantic)
    assert {name for name in found if not name.startswith(helpers)} == set(LIBRARIES)
