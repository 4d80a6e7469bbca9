"""`refresh`: make again what edits have made stale."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ..editing import edit
from ..folder import Folder, FolderLike
from ..folder.selection import with_configs
from ..parallel.progress import log
from ..schemas.errors import DatasetFactoryError
from ..schemas.manifest import Manifest
from ..schemas.remake import Command
from ..schemas.result import Result, lines
from .curation.stored_commands import Call, measurer, remaker


@dataclass(frozen=True)
class Stale:
    """A config or one of its results, the `command` that made it, and why it wasn't made again."""

    config: str
    result: str | None
    command: str
    problem: str | None = None


@dataclass(frozen=True)
class Refreshed(Result):
    """What was `remade`, what is `left` stale, and the results that were `dropped`."""

    remade: list[Stale] = field(default_factory=list)
    left: list[Stale] = field(default_factory=list)
    dropped: list[Stale] = field(default_factory=list)

    def table_rows(self) -> object:
        return [{**vars(item), "state": key} for key, items in vars(self).items() for item in items]

    def describe(self, dry_run: bool = False) -> str:
        found = [
            f"Would run: {i.command}" if dry_run else f"Remade {_name(i)}." for i in self.remade
        ]
        for item in self.dropped:
            found.append(f"{'Would drop' if dry_run else 'Dropped'} {_name(item)}. {item.problem}")
        for item in self.left:
            way_out = "refresh DIR --drop" if item.result else f"remove DIR --config {item.config}"
            found.append(f"Still stale: {_name(item)}. {item.problem}")
            if item.command:
                found.append(f"  It was made with: {item.command}")
            found.append(f"  To be rid of it: dataset-factory {way_out}")
        return lines(*found) or "Nothing is stale."

    def failed(self, dry_run: bool = False) -> bool:
        return bool(self.left) and not dry_run


def _name(item: Stale) -> str:
    return f"the {item.result} result of {item.config}" if item.result else f"config {item.config}"


def refresh(
    path: FolderLike, *, dry_run: bool = False, drop: bool = False, device: str = "auto"
) -> Refreshed:
    """Remake the configs and results that edits made stale.

    Each is made with the options that it had, and parents come first. A dataset may come from a
    stranger, so this runs only `noise`, `annotate`, `fill`, `audit` and `evaluate`, and never with
    a local file or a method that you haven't installed or fitted. For anything else it prints the
    command, for you to run.

    Args:
        path: The dataset folder.
        dry_run: Only tell what would be made.
        drop: Delete the stale results that can't be measured again, such as a sweep's.
        device: Where networks run: "auto", "cpu", "cuda", "cuda:N" or "mps".

    Command (Curate):
        dataset-factory refresh DIR

    Example:
        >>> [item.config for item in refresh("shoes").remade]
        ['factored', 'filled']
    """
    run = _Run(path, dry_run, device)
    run.configs()
    run.results(drop)
    return run.outcome


@dataclass
class _Run:
    path: FolderLike
    dry_run: bool
    device: str
    outcome: Refreshed = field(default_factory=Refreshed)

    def configs(self) -> None:
        for name in _parents_first(Folder.open(self.path).manifest):
            folder = Folder.open(self.path)
            config = folder.manifest.config(name)
            item = Stale(name, None, str(config.provenance.command))
            problem = self._attempt(
                item, config.inputs, partial(remaker, folder, name, self.device)
            )
            if (
                not (problem or self.dry_run)
                and name in Folder.open(self.path).manifest.stale_configs
            ):
                problem = "Its command makes another config."
            self._enter(item, problem)

    def results(self, drop: bool) -> None:
        """A result that goes with its config, such as an annotator's estimate, has no command."""
        folder = Folder.open(self.path)
        for name, evaluator, command, keys in list(_stale_results(folder.manifest)):
            config = folder.manifest.config(name)
            if not command and name in folder.manifest.stale_configs:
                continue
            item, origins = (
                Stale(name, evaluator, str(command)),
                config.result_origins[evaluator],
            )
            inputs = {source for key in keys for source in origins[key].inputs}
            call = partial(measurer, folder, evaluator, command, self.device)
            problem = self._attempt(item, inputs, call)
            if not self.dry_run and (drop or not problem):
                _drop_stale(self.path, name, evaluator, keys)
            self._enter(item, problem, dropped=drop)

    def _attempt(
        self, item: Stale, inputs: Collection[str], find: Callable[[], Call]
    ) -> str | None:
        """Why it can't be made, or None once it is."""
        for other in self.outcome.left:
            if other.result is None and other.config in inputs:
                return f"It needs config {other.config!r}, which is stale."
        try:
            call = find()
            if not self.dry_run:
                log.info(f"Running: {item.command}")
                call()
        except DatasetFactoryError as error:
            return str(error)
        return None

    def _enter(self, item: Stale, problem: str | None, dropped: bool = False) -> None:
        failed = self.outcome.dropped if dropped else self.outcome.left
        entry = Stale(item.config, item.result, item.command, problem)
        (failed if problem else self.outcome.remade).append(entry)


def _parents_first(manifest: Manifest) -> Iterator[str]:
    waiting = dict.fromkeys(manifest.stale_configs)
    while waiting:
        ready = [
            name for name in waiting if waiting.keys().isdisjoint(manifest.configs[name].inputs)
        ]
        for name in ready or list(waiting):  # a manifest that was edited by hand may have a cycle
            del waiting[name]
            yield name


def _stale_results(manifest: Manifest) -> Iterator[tuple[str, str, Command, list[str]]]:
    """Each config, evaluator and command, with the stale keys that the command gave."""
    for name, config in manifest.configs.items():
        for evaluator, keys in manifest.stale_results(name).items():
            commands = {key: config.result_origins[evaluator][key].command for key in keys}
            for command in dict.fromkeys(commands.values()):
                yield name, evaluator, command, [key for key in keys if commands[key] == command]


def _drop_stale(path: FolderLike, name: str, evaluator: str, keys: Collection[str]) -> None:
    """A key tells of the setup, so a result that is measured again may come under a new one."""
    if not set(keys) & set(Folder.open(path).manifest.stale_results(name).get(evaluator, ())):
        return
    with edit(path) as editor:
        config = editor.manifest.config(name)
        gone = set(keys) & set(editor.manifest.stale_results(name).get(evaluator, ()))
        fields: dict[str, Any] = {
            "results": config.results,
            "result_origins": config.result_origins,
        }
        for key, every in fields.items():
            kept = {k: value for k, value in every.get(evaluator, {}).items() if k not in gone}
            fields[key] = {e: found for e, found in {**every, evaluator: kept}.items() if found}
        editor.put_config(name, config.replace(**fields))
        editor.manifest = with_configs(editor.manifest, None)
