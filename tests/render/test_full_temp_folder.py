"""No command touches the other files of a temp folder, even when it has no room for its own."""

import os
import subprocess
import sys

import pytest

from dataset_factory.render.worker.environment import blender_python
from support.annotating import BACKBONE

#: The folder is full once it holds two files, or once Blender's parent has made its own there.
SCRIPT = f"""
import os, sys, tempfile
from pathlib import Path
import dataset_factory as df

temp = Path(os.environ["TMPDIR"])
(temp / "job").mkdir()
others = [temp / "notes.txt", temp / "job/checkpoint"]
for file in others:
    file.write_text("another job's")

def run(command, *arguments, **options):
    result = getattr(df, command)(*arguments, **options)
    assert all(f.exists() and f.read_text() == "another job's" for f in others), command
    return result

each = 4 if sys.argv[1] == "all" else 1
run("generate", "out", classes=8, images_per_class=each, quality="draft", size="32x32", workers=1)
if sys.argv[1] == "all":
    assert run("doctor").ok
    run("noise", "out", 0.3)
    run("annotate", "out", method="linear", backbone="{BACKBONE}")
    run("evaluate_attributes", "out", "linear")
    run("evaluate_gzsl", "out", methods=["eszsl"], backbone="{BACKBONE}")
    run("validate", "out")
    run("report", "out", out="report.html")
    run("export_coco", "out", "coco")
    run("export_clevr", "out", "clevr")
    run("import_folder", "coco/images", "photos", labels="photos.csv")
    run("export_csv", "out", "labels.csv")
    run("import_labels", "out", "labels.csv", "imported")
    run("label", "out", "coco/images/test_seen", "new.csv")
    run("duplicates", "out")
    run("rename", "out", "red cube", "scarlet cube")
    run("undo", "out")
    run("remove", "out", "0000-0000")
    run("refresh", "out")
    run("purge", "out")
    assert sorted(temp.rglob("*")) == sorted([*others, temp / "job"])
"""


@pytest.mark.parametrize(("commands", "room"), [("all", 0), ("generate", 2)])
def test_other_files_in_a_full_temp_folder_stay(tmp_path, commands, room):
    """The folder is a tiny file system that only this test's processes see."""
    blender_python()  # where that takes a download, it needs room
    for name in ("full", "spare"):
        (tmp_path / name).mkdir()
    (tmp_path / "photos.csv").write_text("image,red cube\ntrain/000000.png,1\ntrain/000001.png,0\n")
    mount = f'mount -t tmpfs -o nr_inodes={4 + room} none full && exec "$@"'
    inside = ["unshare", "-rm", "sh", "-c", mount, "-"]
    if sys.platform != "linux" or subprocess.run([*inside, "true"], cwd=tmp_path).returncode:
        pytest.skip("this system lets no user mount a file system")
    done = subprocess.run(
        [*inside, sys.executable, "-c", SCRIPT, commands],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path / "full"), "TEMP": str(tmp_path / "spare")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
