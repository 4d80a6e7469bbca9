"""Label files that answer the questions of a vocabulary."""

import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dataset_factory import DatasetFactoryError
from support.label_files import answers

WORDS = """questions:
  category: [T-shirt, jeans, NA]
  sleeves: {options: [short, long], only_for: {category: [T-shirt]}}
  pattern: {options: [striped, "dots, small"], multiple: true}
  worn:
  tucked: {only_for: {worn: [yes]}}
"""
NA = "not applicable"
HEADER = ["category", "sleeves", "pattern", "worn", "tucked"]
garments = st.sampled_from([("T-shirt", "long"), ("T-shirt", None), ("jeans", NA), ("NA", NA)])
patterns = st.sampled_from(
    [None, "none of these", "dots, small", "striped; dots, small", "striped?"]
)
wearing = st.sampled_from([("yes", "no"), ("yes", "yes"), ("no", NA), (None, None)])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(rows=st.lists(st.tuples(garments, patterns, wearing), min_size=1, max_size=4))
def test_every_answer_is_read_as_it_is_written(read, rows):
    rows = [[*garment, pattern, *worn] for garment, pattern, worn in rows]
    lines = [[f"{n}.png", *row, 0.5, "given"] for n, row in enumerate(rows, 1)]
    header = ["id", *map(str.title, HEADER), "worn_confidence", "worn_origin"]
    csv.writer(text := io.StringIO()).writerows([header, *lines])
    found = read(text.getvalue(), WORDS, new_dataset=False)
    assert answers(found) == dict(zip(HEADER, map(list, zip(*rows, strict=True)), strict=True))
    assert not found.summary.files[0].unused_columns and not any(found.classes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "image,category,sleeves\n1,jeans,long\n2,t-shirt,long\n3,jeans,short",
            r"(?s)line 2\), 'sleeves' is only for category: T-shirt.*line 4\)",
        ),
        ("image,category,sleeves\n1,t-shirt,not applicable", "line 2.*'sleeves' applies"),
        ("image,worn,tucked\n1,yes,not applicable", "line 2.*'tucked' applies"),
        ("image,worn,tucked\n1,no,yes", "line 2.*'tucked' is only for worn: yes"),
        ("image,worn\n1,not applicable", "line 2: 'worn' is 'not applicable'"),
        ("image,category\n1,jeans\n2,jaens", "line 3.*Is 'jeans' meant"),
        ("image,catgory\n1,jeans\n2,jeans", "Is 'category' meant"),
        ("image,neck\n1,round", "'neck' is not in the vocabulary"),
        ("image,sleves\n1,long\n2,short", "'sleves' is not in the vocabulary. Is 'sleeves' meant"),
    ],
)
def test_a_wrong_answer_is_told_where(read, text, message):
    with pytest.raises(DatasetFactoryError, match=message):
        read(text, WORDS)


def test_once_each_question_has_its_column_no_other_is_read(read):
    text = "image,colour,brand,new,price\n1,red,acme,yes,$5\n2,red,zeta,no,$7"
    given = read(text, "questions:\n  colour: [red, blue]")
    assert answers(given) == {"colour": ["red", "red"]}
    assert given.summary.files[0].unused_columns == ("brand", "new", "price")


@pytest.mark.parametrize(
    "text",
    ["image,category\n1,?\n2,\n3,jeans", "image,attribute,value\n1,category,?\n3,category,jeans"],
)
def test_a_question_mark_clears_an_answer_and_an_empty_cell_says_nothing(read, text):
    given = read(text, WORDS, new_dataset=False, all_images=True)
    assert given.named[:2, :3].tolist() == [[True] * 3, [False] * 3]
    assert answers(given)["category"] == [None, None, "jeans", None]


def test_a_column_of_yes_and_no_is_a_question_of_its_own(read):
    text = "image,garment,neck,fit,pattern_floral,many_colors\n1,a,b,c,yes,no\n2,d,e,g,no,\n"
    questions = read(text).vocabulary.questions
    assert [(q.name, q.kind) for q in questions[3:]] == [
        ("pattern_floral", "yes_no"),
        ("many_colors", "yes_no"),
    ]


def test_options_yes_and_no_take_any_word_for_them(read):
    words = "attributes: [grains::no, grains::yes]\none_of: all"
    assert answers(read("image,grains\n1,TRUE\n2,0", words)) == {"grains": ["yes", "no"]}


def test_kept_columns_come_as_they_were(read):
    text = "image,attribute,SKU,stock,price\n1,a,007,3,1.50\n1,b,007,,1.50\n2,a,12,,2"
    given = read(text, keep=["SKU", "stock", "price"], unlisted="absent")
    kept = {name: column.to_pylist() for name, column in given.kept.items()}
    assert kept == {"SKU": ["007", "12"], "stock": [3, None], "price": ["1.50", "2"]}
    with pytest.raises(DatasetFactoryError, match=r"line 3: the 'SKU' of this image disagrees"):
        read(text.replace("b,007", "b,008"), keep=["SKU", "stock", "price"], unlisted="absent")


def test_none_of_these_is_an_answer_without_a_vocabulary_too(read):
    given = read("image,worn,flaws\n1,no,dent; rust\n2,yes,none of these\n3,no,rust")
    assert answers(given)["flaws"] == ["dent; rust", "none of these", "dent?; rust"]
