"""DataFrames and Datasets in place of label files."""

import numpy as np
import pandas as pd

from dataset_factory.sources.labels.reading import read_answers


def test_answers_need_no_photos():
    answers = pd.DataFrame(
        {"category": ["cap", None, "shoe"], "worn": pd.array([True, False, pd.NA])}, index=[7, 2, 5]
    )
    given = read_answers(answers)
    assert given.vocabulary.names == ("category::cap", "category::shoe", "worn")
    np.testing.assert_array_equal(given.attributes, [[1, 0, 1], [-1, -1, 0], [0, 1, -1]])
    again = read_answers(answers[::-1], given.vocabulary)
    np.testing.assert_array_equal(again.attributes, given.attributes[::-1])
