"""What `export coco`, `export cvat` and `export label-studio` do for a dataset of objects."""

from collections.abc import Callable
from pathlib import Path

from ...exports.objects.answered import Answered
from ...exports.objects.writing import ObjectExport, write_files, write_folder
from ...folder import Folder
from ...parallel.progress import note
from ...schemas.errors import DatasetFactoryError, listing
from ...schemas.manifest import DEFAULT
from ...sources.vocabulary.writing import exact_yaml, vocabulary_beside


def export_objects(
    folder: Folder,
    config: str,
    out: str | Path,
    files_of: Callable[[Answered], dict[str, bytes]],
    extra: str = "",
    only: list[str] | None = None,
) -> ObjectExport:
    """Write a folder with the photos, or if `out` has the suffix of the format, no photos.

    Args:
        folder: A dataset of objects.
        config: The config whose answers are written.
        out: A new or empty folder, or a new file.
        files_of: Gives the content of each file, by its path in the folder.
        extra: The one of those files that sets up the tool, and holds no objects.
        only: Export just the photos of these rows.
    """
    answered, out = Answered(folder, config), Path(out).expanduser()
    if only is not None:
        wanted = set(only)
        answered.photos = [p for p in answered.photos if any(e.object.id in wanted for e in p[1])]
    files, questions = files_of(answered), exact_yaml(folder.manifest.vocabulary_of(DEFAULT))
    names = [name for name in files if name != extra]
    if out.suffix.lower() == Path(names[0]).suffix.lower() and not out.is_dir():
        if names[1:]:
            raise DatasetFactoryError(
                f"The objects came from several files, {listing(names)}, and go back into as "
                f"many. Give a folder in place of {out}."
            )
        setup = {out.with_name(f"{out.stem}.{extra}"): files[extra]} if extra else {}
        write_files({out: files[names[0]], vocabulary_beside(out): questions, **setup})
        written = [out]
    else:
        files |= {str(vocabulary_beside(Path(name))): questions for name in names}
        write_folder(folder, answered, files, out)
        written = [out / name for name in names]
    configs = folder.manifest.configs
    if config == DEFAULT and (filled := [n for n, c in configs.items() if "origin" in c.columns]):
        note(f'These are only the given answers. `config="{filled[-1]}"` adds those of the model.')
    entries = list(answered.entries)
    answers, by_model = sum(len(e.answers) for e in entries), sum(len(e.by_model) for e in entries)
    return ObjectExport(out, tuple(written), len(answered.photos), len(entries), answers, by_model)
