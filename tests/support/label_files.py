"""What was read from label files, in a form that is easy to compare."""

from dataset_factory.schemas.answers import to_answers


def table(given):
    """Each attribute's labels as a string over the photos."""
    columns = zip(given.vocabulary.names, given.attributes.T, strict=True)
    return {name: "".join("01?"[value] for value in values) for name, values in columns}


def answers(given):
    """Each question's answers."""
    texts = to_answers(given.attributes, given.vocabulary).T.tolist()
    return {q.name: own for q, own in zip(given.vocabulary.questions, texts, strict=True)}


def places(given):
    """Each location as (row, attribute, x, y)."""
    at, names = given.locations, given.vocabulary.names
    found = zip(at.row.tolist(), at.attribute, at.xy.astype(float).round(3).tolist(), strict=True)
    return {(row, names[column], *xy) for row, column, xy in found}
