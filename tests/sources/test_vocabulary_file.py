import json

import pytest
import yaml

from dataset_factory import DatasetFactoryError
from dataset_factory.sources.vocabulary.reading import read_vocabulary
from dataset_factory.sources.vocabulary.writing import editable_yaml, exact_yaml

CLOTHES = """\
subject: a piece of clothing
questions:
  colour: [black, blue, red]
  garment:
    options:
      t-shirt: a knitted top with a round neck
      jeans:
  sleeves:
    options: [short, long]
    only_for: {garment: [t-shirt]}
  pattern: {options: [striped, printed], multiple: true}
  worn:
    yes: a person wearing the clothes
    no: a garment on its own
  scarf:
"""


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "v.yaml").write_text(text, encoding="utf-8")
        return read_vocabulary(tmp_path / "v.yaml")

    return read


def test_questions_of_every_kind(read):
    vocabulary = read(CLOTHES)
    assert vocabulary.subject == "a piece of clothing"
    assert vocabulary.names[2:5] == ("colour::red", "garment::t-shirt", "garment::jeans")
    assert vocabulary.names[-2:] == ("worn", "scarf")
    worn = {"yes": "a person wearing the clothes", "no": "a garment on its own"}
    assert [(q.name, q.kind, q.descriptions, q.only_for) for q in vocabulary.questions] == [
        ("colour", "one", {}, {}),
        ("garment", "one", {"t-shirt": "a knitted top with a round neck"}, {}),
        ("sleeves", "one", {}, {"garment": ("t-shirt",)}),
        ("pattern", "any", {}, {}),
        ("worn", "yes_no", worn, {}),
        ("scarf", "yes_no", {}, {}),
    ]
    assert read(json.dumps(yaml.safe_load(CLOTHES))) == vocabulary


@pytest.mark.parametrize(
    "text",
    [
        CLOTHES,
        "questions:\n  on: [yes, no, On, 1, 010, null, ~, 1.10, 12:30, XL, 'a: b', é]\n  null:",
        "adjectives: [red, tan]\nparts: [hat, bag]\none_of: all\nseen: [red hat, tan bag]",
        "adjectives: [red, tan]\nparts: [hat, bag]\none_of: part\nquestions: [worn]\n"
        "only_for: {hat: {worn: yes}}",
        "adjectives: [red, tan]\nparts: [hat, bag]\nexclude: [tan hat]\nattributes: [a, b, c]\n"
        "one_of: [[a, b]]",
    ],
)
def test_a_written_vocabulary_reads_the_same(read, text):
    vocabulary = read(text)
    assert read(editable_yaml(vocabulary)) == vocabulary
    assert (
        read(yaml.safe_dump(yaml.safe_load(editable_yaml(vocabulary)), sort_keys=False))
        == vocabulary
    )
    assert read(exact_yaml(vocabulary).decode()) == vocabulary


def test_names_stay_as_they_were_written(read):
    on, worn = read("questions:\n  on: [yes, no, 1, 010, null, XL]\n  worn: [yes, no]").questions
    assert (on.name, on.options) == ("on", ("yes", "no", "1", "010", "null", "XL"))
    assert (worn.kind, worn.attributes) == ("yes_no", ("worn",))


def test_one_of_part_groups_names_with_a_topic(read):
    vocabulary = read("attributes: [colour::red, colour::blue, size::s, size::l]\none_of: part")
    assert vocabulary.one_of == (("colour::red", "colour::blue"), ("size::s", "size::l"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("subject", "subjekt", "line 1: .*Did you mean 'subject'"),
        ("    options: [s", "    option: [s", "line 9: .*Did you mean 'options'"),
        ("{garment:", "{garmnet:", "line 10: .*Did you mean 'garment'"),
        ("[t-shirt]", "[tshirt]", "line 10: .*Did you mean 't-shirt'"),
        ("{garment: [t-shirt]}", "[t-shirt]", "line 10: `only_for` names another question"),
        ("{garment: [t-shirt]}", "{sleeves: long}", "line 10: .*circle"),
        ("    options:\n", "", "line 5: .*go under `options:`"),
        ("[black, blue, red]", "black, blue", "line 3: .*in brackets"),
        ("[black, blue, red]", "[black]", "line 3: .*two options"),
        ("[black, blue, red]", "[black, Black]", "line 3: 'Black' is given twice"),
        ("[black, blue, red]", "[black, blue", "line 4: .*not valid YAML.*from line 3"),
        ("long]", "long, not applicable]", "line 9: .*needs no option"),
        ("multiple: true", "multiple: 2", "line 11: .*true or false"),
        ("scarf:", "scarf: {multiple: true}", "line 15: .*no `options`"),
        ("scarf:", "worn:", "line 15: 'worn' is given twice"),
        ("  scarf:", "scarf:", "line 15: .*under `questions:`"),
        ("scarf:", "id:", "line 15: .*such a column"),
        ("  scarf:", "one_of: all", "line 15: `one_of` isn't needed"),
        ("  scarf:", "attributes: [a, b]\none_of: part", "line 16: .*finds no attributes"),
        ("  scarf:", "attributes: [{name: a, adjective: b}]", "line 15: .*no `part`"),
    ],
)
def test_a_mistake_is_named_with_its_line(read, old, new, message):
    with pytest.raises(DatasetFactoryError, match=message):
        read(CLOTHES.replace(old, new))
