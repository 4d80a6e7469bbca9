import gzip

import numpy as np
import pytest

from dataset_factory import DatasetFactoryError
from dataset_factory.annotators.word_vectors import WordVectors, phrase_vectors, words_of

GLOVE = "the 1 1\nred 2 0\nred hot 5 5\nCube 0 3\nkiller_whale -4 3\nkiller 1 0\nred 9 9\n"
ENTRIES = {b"\xff": (1, 1), b"red": (2, 0), b"Cube": (0, 3), b"killer_whale": (-4, 3), b"x": (1, 0)}
BINARY = b"5 2" + b"".join(b"\n%s %s" % (w, np.array(v, "<f4").data) for w, v in ENTRIES.items())


@pytest.fixture
def file(tmp_path):
    return tmp_path / "vectors.txt"


def test_names_are_cut_into_words():
    assert words_of("001.Black_footed_Albatross") == ["Black", "footed", "Albatross"]
    assert words_of("grizzly+bear") == ["grizzly", "bear"]


@pytest.mark.parametrize(
    "content",
    [
        GLOVE.encode(),
        f"7 2\n{GLOVE}".replace("\n", " \n").encode(),
        f"7 2\n{GLOVE}\n\n".replace("\n", "\r\n").encode("utf-8-sig"),
        GLOVE.replace(" ", "\t").encode(),
        GLOVE.encode().replace(b"the", b"th\xe9"),
        gzip.compress(f"7 2\n{GLOVE}".encode(), mtime=0),
        BINARY,
        gzip.compress(BINARY, mtime=0),
    ],
)
def test_all_formats_give_the_same_vectors(file, content):
    file.write_bytes(content)
    found = phrase_vectors(file, ["Red", "red cube", "killer+whale", "red blob"])
    np.testing.assert_allclose(found, [[1, 0], [0.5**0.5] * 2, [-0.8, 0.6], [1, 0]], atol=1e-6)
    phrases = ["red blob", "killer whale"]
    assert WordVectors.read(file, phrases).unknown_words(phrases) == ["blob"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"the 1 1\n", "no vector for any word of 'red'"),
        (b"the 1 1\nred 1\n", "Line 2"),
        (b"the 1 1\nred 1 nan\n", "Line 2"),
        (b"the 1,5 1,5\n", "Line 1"),
        (gzip.compress(GLOVE.encode(), mtime=0)[:-12], "damaged gzip"),
        (BINARY[:-3], "ends in entry 5 of 5"),
    ],
)
def test_a_bad_file_is_named(file, content, message):
    file.write_bytes(content)
    with pytest.raises(DatasetFactoryError, match=message):
        phrase_vectors(file, ["red"])
