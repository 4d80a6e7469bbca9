import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dataset_factory as df
from dataset_factory.editing import edit
from dataset_factory.schemas.model_answers import fill_gaps
from dataset_factory.schemas.vocabulary import Attribute, Vocabulary
from support.folders import answer, rows


def test_given_labels_stay_and_the_model_fills_the_gaps(released, load):
    first = next(iter(rows(released)))
    answer(
        released,
        *((first, name, -1) for name in df.info(released).configs["default"].attributes[:5]),
    )
    with pytest.raises(df.DatasetFactoryError, match="refresh"):
        df.fill(released)
    with edit(released) as editor:  # the same scores, as if they came from elsewhere
        editor.put_config("guessed", editor.manifest.config("factored").replace(inputs={}))
    result = df.fill(released, "guessed")
    assert (result.given, result.model, result.unknown) == (64 * 24 - 5, 5, 0)
    source, guessed, filled = (rows(released, name) for name in ("default", "guessed", "filled"))
    assert filled[first]["origin"] == [2] * 5 + [1] * 19
    assert filled[first]["attributes"][:5] == guessed[first]["attributes"][:5]
    assert guessed[first]["attributes"][5:] != source[first]["attributes"][5:]
    assert filled[first]["attributes"][5:] == source[first]["attributes"][5:]
    assert load(released, "filled", split="train")[0]["origin"] == filled[first]["origin"]
    assert df.validate(released).valid


GROUP = Vocabulary(attributes=[Attribute(name=name) for name in "abcd"], one_of=[list("abcd")])
VALUES = st.lists(st.integers(-1, 1), min_size=4, max_size=4)


@given(VALUES.filter(lambda v: v.count(1) < 2), VALUES, st.permutations([0.1, 0.2, 0.3, 0.4]))
def test_a_group_never_contradicts_its_given_labels(known, guess, scores):
    (filled,) = fill_gaps(*map(np.array, ([known], [guess], [scores])), GROUP).tolist()
    assert all(f == k for f, k in zip(filled, known, strict=True) if k >= 0)
    candidates = [i for i in range(4) if known[i] < 0 and (guess[i] >= 0 or known.count(-1) == 1)]
    if 1 in known:
        assert sorted(filled) == [0, 0, 0, 1]
    elif candidates:
        best = max(candidates, key=lambda i: (guess[i] == 1, scores[i]))
        assert [i for i in range(4) if filled[i] == 1] == [best]
    else:
        assert filled == known
