"""Writing an export of objects: a folder with the photos, or only the file."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ...folder import Folder
from ...folder.objects import whole_photos
from ...parallel.progress import bar
from ...schemas.errors import DatasetFactoryError, counted, listing
from ...schemas.result import Result
from ..output_folder import new_folder
from .answered import Answered


@dataclass(frozen=True)
class ObjectExport(Result):
    """`files` hold the objects. Of their `answers`, `by_model` are a model's."""

    path: Path
    files: tuple[Path, ...]
    photos: int
    objects: int
    answers: int
    by_model: int

    def describe(self) -> str:
        return (
            f"Wrote {counted(self.objects, 'object')} in {counted(self.photos, 'photo')} to "
            f"{listing(self.files)}, with {counted(self.answers, 'answer')}, "
            f"{self.by_model:,} of them a model's."
        )


def write_folder(folder: Folder, answered: Answered, files: Mapping[str, bytes], out: Path) -> None:
    """The files by their paths in `out`, and the photos under their names in `images/`."""
    names = [photo.name for photo, _ in answered.photos]
    with new_folder(out) as draft, bar("Exporting photos", len(names)) as advance:
        for name, content in files.items():
            _write_within(draft, name, content)
        for name, content in whole_photos(folder, names):
            _write_within(draft / "images", name, content)
            advance(1)


def write_files(files: Mapping[Path, bytes]) -> None:
    """New files, all or none. One that is there with the same content, such as the vocabulary
    of an earlier export, is left as it is.
    """
    files = {p: own for p, own in files.items() if not (p.is_file() and p.read_bytes() == own)}
    if taken := [path for path in files if path.exists() or path.is_symlink()]:
        raise DatasetFactoryError(f"{listing(taken)} exists already. Choose another name.")
    try:
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    except BaseException:
        for path in filter(Path.is_file, files):
            path.unlink()
        raise


def _write_within(home: Path, name: str, content: bytes) -> None:
    """A downloaded dataset could name a photo `../../x`."""
    if home.resolve() not in (path := (home / name).resolve()).parents:
        raise DatasetFactoryError(
            f"The dataset has the name {name!r}, which leads out of the export."
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
