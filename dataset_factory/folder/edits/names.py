"""Renaming an attribute or a class, wherever its name stands. No label changes."""

import json
from collections.abc import Collection, Iterable
from typing import Any

import safetensors.numpy

from ...schemas.manifest import Config, Renaming
from ...schemas.vocabulary import Vocabulary
from ..annotated import ANNOTATOR_FILE, annotator_header
from ..editor import Editor
from ..sample import follow_names
from .rewriting import follow_rows, rewrite

#: The keys under which a result holds a single name.
_NAME_KEYS = {"attribute": ("attribute", "instead", "name"), "class": ("class",)}


def rename_everywhere(editor: Editor, renaming: Renaming) -> None:
    """Revisions stay as they are, so that nothing goes stale."""
    manifest = editor.manifest
    of_class = renaming.kind == "class"
    renamer = _Renamer(renaming, manifest.class_names if of_class else manifest.vocabulary.names)
    configs = {name: renamer.config(config) for name, config in manifest.configs.items()}
    if of_class:
        classes = [record.replace(name=renamer.name(record.name)) for record in manifest.classes]
        editor.manifest = manifest.replace(classes=classes, configs=configs)
        rewrite(editor, configs, lambda table: table)  # each shard lists the class names
    else:
        vocabulary = renamer.vocabulary(manifest.vocabulary)
        editor.manifest = manifest.replace(vocabulary=vocabulary, configs=configs)
        follow_names(editor, renamer.name)
    for name, config in configs.items():
        follow_rows(editor, name)
        if ANNOTATOR_FILE in config.extras and not of_class and renaming.new in config.attributes:
            _rename_in_annotator(editor, name, renamer)


class _Renamer:
    def __init__(self, renaming: Renaming, names: Collection[str]) -> None:
        self._renaming, self._names = renaming, set(names)

    def name(self, name: Any) -> Any:
        return self._renaming.new if name == self._renaming.old else name

    def names(self, names: Iterable[str]) -> list[str]:
        return [self.name(name) for name in names]

    def vocabulary(self, vocabulary: Vocabulary) -> Vocabulary:
        return vocabulary.replace(
            attributes=[a.replace(name=self.name(a.name)) for a in vocabulary.attributes],
            one_of=[self.names(group) for group in vocabulary.one_of],
        )

    def config(self, config: Config) -> Config:
        """The top-level keys of results and settings are ours, whatever they look like."""
        results = {
            evaluator: {key: self._json(value) for key, value in result.items()}
            for evaluator, result in config.results.items()
        }
        if self._renaming.kind == "class":
            return config.replace(results=results)
        settings = {key: self._json(value) for key, value in config.provenance.settings.items()}
        return config.replace(
            attributes=self.names(config.attributes),
            seen_attributes=self.names(config.seen_attributes),
            provenance=config.provenance.replace(settings=settings),
            results=results,
        )

    def _json(self, value: Any, key: str = "") -> Any:
        """A list, or an object's keys, are taken for names only if all of them are names."""
        if isinstance(value, dict):
            named = self._names.issuperset(value)
            return {self.name(k) if named else k: self._json(v, k) for k, v in value.items()}
        if isinstance(value, list):
            named = all(isinstance(item, str) and item in self._names for item in value)
            return self.names(value) if named else [self._json(item) for item in value]
        return self.name(value) if key in _NAME_KEYS[self._renaming.kind] else value


def _rename_in_annotator(editor: Editor, config: str, renamer: _Renamer) -> None:
    path = editor.folder.path(editor.manifest.config(config).extras[ANNOTATOR_FILE])
    key, header = annotator_header(path)
    vocabulary = renamer.vocabulary(Vocabulary.model_validate(header["vocabulary"]))
    header["vocabulary"] = vocabulary.model_dump(mode="json")
    text = json.dumps(header, ensure_ascii=False, separators=(",", ":"))
    content = safetensors.numpy.save(safetensors.numpy.load_file(path), {key: text})
    if ":" in header["method"]:
        from ...annotators.own_methods import pass_on

        pass_on(path.read_bytes(), content)
    editor.put_extras(config, {ANNOTATOR_FILE: content})
