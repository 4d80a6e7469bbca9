"""`report`: one self-contained HTML page about a dataset."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..folder import FolderLike
from ..folder.layout import is_report
from ..folder.selection import has_images, with_configs
from ..hub.access import open_dataset
from ..hub.names import hub_id
from ..pages.report_page import render_report
from ..parallel.progress import note
from ..schemas.errors import DatasetFactoryError
from ..schemas.files import write_atomically
from ..schemas.result import Result, file_size


@dataclass(frozen=True)
class Report(Result):
    """`images` counts the dataset's images that the page shows."""

    path: Path
    size_bytes: int
    images: int
    configs: tuple[str, ...]

    def describe(self) -> str:
        return f"Wrote {self.path} ({file_size(self.size_bytes)}, {self.images:,} images)."


def report(
    path: FolderLike,
    out: str | Path | None = None,
    *,
    config: str | Sequence[str] | None = None,
    with_images: bool = False,
) -> Report:
    """Write one self-contained HTML page about a dataset.

    Args:
        path: A dataset folder or a Hub id.
        out: The page. By default DIR/report.html, or REPO-report.html for a Hub id. Only an
            earlier report is ever replaced.
        config: The configs to show. By default all.
        with_images: Show imported photos. Without them the page can be passed on.

    Command (Share):
        dataset-factory report DIR

    Example:
        >>> dataset_factory.report("out").path
    """
    folder = open_dataset(path)
    shown = with_configs(folder.manifest, config)
    target = _target(path, out)
    images = with_images or shown.source.shareable_images
    page = render_report(folder, shown, images)
    content = page.html.encode("utf-8", "replace")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(target, content)
    except OSError as error:
        raise DatasetFactoryError(
            f"{target} can't be written: {error.strerror}. Choose another place with `out`."
        ) from error
    if has_images(shown) and not images:
        note("The photos are left out, so the page can be shared. `with_images=True` shows them.")
    return Report(target, len(content), page.images, tuple(shown.configs))


def _target(path: FolderLike, out: str | Path | None) -> Path:
    if out is None:
        name = hub_id(path)
        out = f"{name.repo.split('/')[1]}-report.html" if name else Path(path)
    target = Path(out).expanduser()
    if target.is_dir():
        target /= "report.html"
    if target.exists() and target.stat().st_size and not is_report(target):
        raise DatasetFactoryError(
            f"{target} exists and is not a report. Choose another file with `out`."
        )
    return target
