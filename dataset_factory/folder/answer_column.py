"""The column `answers`: each row's labels in words, for `datasets` and the Hub's viewer.

It only repeats `attributes`, so this package never reads it. It is added as a shard is written,
and the shard's record keeps a key of the questions that it was written for. Shards of formats 1
and 2 lack it.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from ..schemas.answers import to_answers
from ..schemas.columns import ANSWERS, shard_schema
from ..schemas.labels import to_matrix
from ..schemas.manifest import FileRecord, Manifest
from ..schemas.vocabulary import Vocabulary

#: With more questions than this, the card and every shard would be mostly their names.
MOST_QUESTIONS = 200


@dataclass(frozen=True)
class AnswerColumn:
    """The column for a config with this vocabulary."""

    vocabulary: Vocabulary

    @classmethod
    def of(cls, manifest: Manifest, config: str) -> "AnswerColumn | None":
        """A config's column, or None if its shards have none."""
        if not have_answers(manifest.config(config).shards):
            return None
        return cls.wanted(manifest.vocabulary_of(config))

    @classmethod
    def wanted(cls, vocabulary: Vocabulary) -> "AnswerColumn | None":
        return cls(vocabulary) if len(vocabulary.questions) <= MOST_QUESTIONS else None

    @cached_property
    def key(self) -> str:
        """Changes whenever the same labels would give other words."""
        facts = [
            (q.name, q.kind, q.options, q.columns, q.only_for) for q in self.vocabulary.questions
        ]
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]

    @cached_property
    def field(self) -> pa.Field:
        return pa.field(
            ANSWERS, pa.struct({q.name: pa.string() for q in self.vocabulary.questions})
        )

    def added_to(self, table: pa.Table) -> pa.Table:
        """The rows, with their answers before `attributes`."""
        texts = to_answers(to_matrix(table["attributes"]), self.vocabulary)
        arrays = [pa.array(column, pa.string()) for column in texts.T]
        answers = pa.StructArray.from_arrays(arrays, fields=list(self.field.type))
        return table.add_column(table.column_names.index("attributes"), self.field, answers)

    def schema_with(self, schema: pa.Schema) -> pa.Schema:
        return schema.insert(schema.get_field_index("attributes"), self.field)


def stored_schema(manifest: Manifest, config: str) -> pa.Schema:
    """A config's columns as `datasets` finds them."""
    schema = shard_schema(manifest, manifest.config(config).columns)
    column = AnswerColumn.of(manifest, config)
    return column.schema_with(schema) if column else schema


def have_answers(shards: Iterable[FileRecord]) -> bool:
    return all(shard.answers for shard in shards)
