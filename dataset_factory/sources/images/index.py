"""Which photo a name means. Every command that reads names asks `ImageIndex.rows`."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import unquote

import numpy as np

from ...folder import Folder
from ...folder.former_rows import Trace, hashed, traces
from ...folder.photos import prepare, upright_size
from ...folder.pixels import is_stored_as
from ...folder.row_ids import dataset_ids
from ...folder.row_names import Key, as_uploaded, path_parts, spellings, without_zeros
from ...folder.stored_photos import photos_by_id
from ...parallel.threads import thread_map
from ...schemas.errors import DatasetFactoryError, listing
from ...schemas.manifest import DEFAULT
from .files import check_images, images_by_id, read_image

#: What tools add to a name: Label Studio's local files, a URL's query, pandas' `.0` on a number.
_ADDED = re.compile(r"^.*\?d=|\?.*$|(?<=\d)\.0$")
#: Label Studio puts eight random digits before the name of an uploaded file.
_UPLOAD = re.compile(r"(^|(^|.*/)upload/\d+/)[0-9a-f]{8}-(?P<file>[^/?]+)(\?.*)?")
_ABSOLUTE = re.compile(r"[/\\~]|\w+:[/\\]")
#: How many names show where a file's names count from, and how many photos are compared for that.
_SAMPLE, _COMPARED = 200, 3
#: So many names are looked up before all ids are indexed.
_SCANS = 12
Photos = Callable[[Sequence[str]], Iterator[tuple[str, bytes]]]


class UnclearName(DatasetFactoryError):
    """`name` could mean more than one photo."""

    def __init__(self, name: str, problem: str) -> None:
        super().__init__(problem)
        self.name = name


class _Fit(NamedTuple):
    """The `rows` that a name fits, if its first `extra` folders are dropped, or it is `short`."""

    rows: list[int]
    extra: Key = ()
    short: bool = False


class ImageIndex:
    """The photos that names may mean: the files below a folder, or the rows of a dataset.

    Case, the kind of slash, a missing extension and a number's leading zeros don't matter. So
    `C:\\Photos\\a\\01.JPG` and `1` both find `a/01.jpg`, but `b/01.jpg` doesn't. Label Studio's
    renamed uploads are found too. `rows` says when a name that fits is not enough.
    """

    def __init__(
        self,
        where: Path,
        ids: Sequence[str],
        photos: Photos | None,
        file_names: Iterable[str] = (),
        files: Mapping[str, Path] | None = None,
        remembered: Sequence[Trace] = (),
        white: float | None = None,
    ) -> None:
        self.where, self.ids, self.files = where, ids, dict(files or {})
        self._scanned: dict[str, int | None] = {}
        self._photos, self._file_names, self._remembered = photos, file_names, remembered
        self._white = white
        #: Whether the rows are objects. Only its id names one: `17.jpg` is not the object 17.
        self.of_objects = False
        #: The names that stand for the photos' own folder, such as "images" in `images/1.jpg`.
        self.folders = set(path_parts(where.resolve().name) if files else ())

    @classmethod
    def of_folder(cls, photos: str | Path, label_files: Iterable[Path] = ()) -> Self:
        """The image files below a folder. `files` has each one's path."""
        root = Path(photos).expanduser()
        return cls.of_files(root, images_by_id(root, label_files))

    @classmethod
    def of_files(cls, root: Path, files: Mapping[str, Path]) -> Self:
        """These files, by their ids. Messages call their place `root`."""
        return cls(
            root, list(files), lambda ids: ((i, read_image(files[i])) for i in ids), (), files
        )

    @classmethod
    def of_dataset(cls, folder: Folder) -> Self:
        """A dataset's rows, in the order of `Folder.labels`."""
        has = folder.manifest.config(DEFAULT).columns
        photos = partial(photos_by_id, folder) if "image" in has else None
        tables = folder.batches(DEFAULT, ["file_name"]) if "file_name" in has else ()
        names = (name for _, table in tables for name in table["file_name"].to_pylist())
        white = folder.manifest.source.white
        index = cls(
            folder.root, dataset_ids(folder), photos, names, None, traces(folder.root), white
        )
        index.of_objects = folder.manifest.of_objects
        return index

    def has(self, name: str) -> bool:
        """Whether `name` is an id as it stands."""
        return self._row(name) is not None

    def find(self, name: str) -> list[int]:
        """The positions in `ids` that `name` fits. This tells which column holds the names."""
        return self._fit(name).rows

    def rows(
        self, names: Sequence[str], file: Path | None = None, within: Iterable[str] = ()
    ) -> np.ndarray:
        """(N,) the position in `ids` that each of one `file`'s distinct names means, or -1.

        - A name that is a row's id means that row, and no other name in the file does.
        - The name of a row that is gone means none.
        - A name may lack the leading folders, unless other photos have no more folders than it.
        - A name may have more folders, if they stand for the photos' own folder.
        - Where a name could mean two rows, `UnclearName` is raised.

        The names may count from the file's own folder, or from one of the folders `within`.
        """
        start = self._start(names, file, within)
        fits = {name: self._fit(start + name) for name in names}
        for name, fit in fits.items():
            if fit.rows[1:]:
                choices = listing((self.ids[row] for row in fit.rows), 3)
                raise UnclearName(name, f"{name!r} may be {choices}. Give more of its path.")
        exact = {fit.rows[0] for name, fit in fits.items() if self.has(start + name)}
        fits = {
            name: fit
            for name, fit in fits.items()
            if fit.rows and (fit.rows[0] not in exact or self.has(start + name))
        }
        foreign = self._foreign_folders(fits, file)
        fits = {name: fit for name, fit in fits.items() if fit.extra not in foreign}
        self._check_short(fits)
        self._check_distinct(fits)
        if self.files:
            self.folders.update(fit.extra[-1] for fit in fits.values() if fit.extra)
        return np.array([fits[name].rows[0] if name in fits else -1 for name in names], np.int64)

    def hint(self, names: Iterable[str]) -> str:
        """Why one of the names that `rows` didn't find was not taken for a similar one, or ""."""
        for name in names:
            if hashed(name) in self._former[0]:
                return f" {name!r} was in the dataset, and was taken out."
            if len(rows := self.find(name)) == 1:
                return (
                    f" {name!r} may be another photo than {self.ids[rows[0]]!r}. If it is that "
                    "one, name it so."
                )
        return ""

    def sizes(self, rows: np.ndarray) -> np.ndarray:
        """(rows, 2) the photos' widths and heights."""
        if self._photos is None:
            raise DatasetFactoryError(
                f"{self.where} has no images, so pixels can't be placed. Give x and y from 0 to 1."
            )
        ids = [self.ids[row] for row in rows]
        try:
            found = dict(thread_map(lambda p: (p[0], upright_size(p[1], p[0])), self._photos(ids)))
        except DatasetFactoryError:
            check_images({str(self.files[i]): self.files[i] for i in ids if i in self.files})
            raise
        return np.array([found[name] for name in ids])

    def _row(self, name: str) -> int | None:
        """The position of this id. For the first few names, a scan is quicker than an index."""
        if len(self._scanned) == _SCANS:
            return self._rows.get(name)
        if name not in self._scanned:
            self._scanned[name] = None
            with suppress(ValueError):
                self._scanned[name] = self.ids.index(name)
        return self._scanned[name]

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.ids)}

    def _fit(self, name: str) -> _Fit:
        if (row := self._row(name)) is not None:
            return _Fit([row])
        if self.of_objects:
            return _Fit([] if (row := self._row(name.removesuffix(".0"))) is None else [row])
        former_ids, former_whole, former_ends = self._former
        if former_ids and hashed(name) in former_ids:
            return _Fit([])
        whole, ends = self._spellings
        for key, extra, is_end in _readings(name):
            if (former := former_ends if is_end else former_whole) and hashed(*key) in former:
                return _Fit([])
            if rows := (ends if is_end else whole).get(key):
                return _Fit(rows, extra, is_end and key != as_uploaded(key[-1]))
        return _Fit([])

    @cached_property
    def _spellings(self) -> tuple[dict[Key, list[int]], dict[Key, list[int]]]:
        """The rows by each spelling of their whole path, and by each end of it."""
        found: tuple[dict[Key, list[int]], dict[Key, list[int]]] = {}, {}
        for row, names in enumerate(zip_longest(self.ids, self._file_names)):
            own = spellings(name for name in names if name is not None)
            for rows, keys in zip(found, own, strict=True):
                for key in keys:
                    rows.setdefault(key, []).append(row)
        return found

    @cached_property
    def _former(self) -> tuple[set[str], set[str], set[str]]:
        """The hashed ids, whole spellings and ends of the rows that are gone."""
        gone = [trace for trace in self._remembered if trace.id]
        present = set(map(hashed, self.ids)) if gone else set()
        gone = [trace for trace in gone if trace.id not in present]
        whole, ends = ({k for t in gone for k in getattr(t, of)} for of in ("whole", "ends"))
        return {trace.id for trace in gone}, whole, ends

    def _start(self, names: Sequence[str], file: Path | None, within: Iterable[str]) -> str:
        """The folder from which most of the names count, with its slash, or ""."""
        sample, root = names[:_SAMPLE], self.where.absolute()
        home = file.absolute().parent if file else root
        own = [home.relative_to(root).as_posix()] if root in home.parents else []
        for folder in (*own, *within):
            fits = ((name, self._fit(f"{folder}/{name}")) for name in sample)
            inside = [name for name, fit in fits if fit.rows and not fit.extra]
            if 2 * len(inside) > sum(bool(self.find(name)) for name in sample):
                if folder not in own and (name := next(filter(self.has, inside), None)):
                    raise UnclearName(
                        name,
                        f"{name!r} may be {name} or {folder}/{name}. Put {folder}/ before the "
                        f"names, or else take {folder!r} out of the name of the file or sheet.",
                    )
                return f"{folder}/"
        return ""

    def _foreign_folders(self, fits: Mapping[str, _Fit], file: Path | None) -> set[Key]:
        """Those of the names' extra folders that hold other photos, as `march/` in `march/3.jpg`.

        If the names lead to files, their pixels decide. Otherwise a folder is the photos' own if
        the import knew it by that name, and is not if it lies within their own. Any other is
        trusted by the import, but later only as a whole path or URL from another machine.
        """
        by_folder = defaultdict(list)
        for name, fit in fits.items():
            by_folder[fit.extra].append(name)
        known = {*map(hashed, self.folders), *(f for t in self._remembered for f in t.folders)}

        def is_own(extra: Key, names: list[str]) -> bool:
            if (
                same := self._same_pixels({n: fits[n] for n in names[:_COMPARED]}, file)
            ) is not None:
                return same
            if hashed(extra[-1]) in known:
                return True
            absolute = bool(_ABSOLUTE.match(names[0]))
            if any(extra[:length] in by_folder for length in range(absolute, len(extra))):
                return False
            return bool(self.files) or (absolute and known.isdisjoint(map(hashed, extra)))

        return {extra for extra, names in by_folder.items() if extra and not is_own(extra, names)}

    def _same_pixels(self, fits: Mapping[str, _Fit], file: Path | None) -> bool | None:
        """Whether the files at these paths are the photos that they fit. None if none is there.

        The import leaves a copy in another size alone, since labels may be of the originals.
        """
        home = file.parent if file else Path()
        paths = {}
        for name, fit in fits.items():
            with suppress(OSError):  # a URL may be too long for a path
                if (home / name).is_file():
                    paths[self.ids[fit.rows[0]]] = home / name
        if not paths or self._photos is None:
            return None
        pairs = [(own, read_image(paths[row]), row) for row, own in self._photos(list(paths))]
        if self.files:
            pairs = [(a, b, r) for a, b, r in pairs if upright_size(a, r) == upright_size(b, r)]
        same = (
            a == b or is_stored_as(b, prepare(a, r).content, r, self._white) for a, b, r in pairs
        )
        return all(same) if pairs else None

    def _check_short(self, fits: Mapping[str, _Fit]) -> None:
        """Beside a photo `2.jpg`, the name `3.jpg` may be a missing one and not `march/3.jpg`."""
        if not (short := [name for name, fit in fits.items() if fit.short]):
            return
        # Of a folder's files, only those that are named come into the dataset.
        ids = (self.ids[fit.rows[0]] for fit in fits.values()) if self.files else self.ids
        depths = {len(path_parts(name)): name for name in ids}
        for name in short:
            whole = self.ids[fits[name].rows[0]]
            if (depth := len(path_parts(name))) in depths and depth != len(path_parts(whole)):
                raise UnclearName(
                    name,
                    f"No photo is called {name!r}. It may be {whole}, or a missing photo beside "
                    f"{depths[depth]}. If you mean {whole}, name it so.",
                )

    def _check_distinct(self, fits: Mapping[str, _Fit]) -> None:
        """Refuse names from two folders, such as cats/1.jpg and dogs/1.jpg, that fit one photo."""
        first: dict[int, str] = {}
        for name, fit in fits.items():
            other = first.setdefault(fit.rows[0], name) if fit.extra else name
            short, long = sorted((fit.extra, fits[other].extra), key=len)
            if long[len(long) - len(short) :] != short:
                raise UnclearName(
                    name,
                    f"{other!r} and {name!r} are in different folders, but both match only "
                    f"{self.ids[fit.rows[0]]} in {self.where}. Give the folder that holds both.",
                )


def _readings(name: str) -> Iterator[tuple[Key, Key, bool]]:
    """A name's keys, best first: each with the folders dropped, and whether it is just an end."""
    plain = unquote(name)
    upload = _UPLOAD.fullmatch(plain)
    for text in dict.fromkeys((name, _ADDED.sub("", plain))):
        parts = path_parts(text)
        for key in (parts, without_zeros(parts)):
            yield key, (), False
            yield key, (), True
        for start in range(1, len(parts)):
            yield parts[start:], parts[:start], False
    if upload:
        yield as_uploaded(upload["file"]), (), True
