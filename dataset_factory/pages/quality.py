"""How right a dataset's answers are, as sentences and tables for the card and the report."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..schemas.accuracy import ACCURACY, Accuracy, Share
from ..schemas.errors import counted
from ..schemas.manifest import DEFAULT, Manifest
from ..schemas.metrics import quality_order
from .results import MISSING, Table, bounded, figure, result, state_of, with_states

#: The test photos stand for all only if at least this share of them has a given answer.
_FULLY_LABELLED = 0.95
_SAMPLE = (
    "The model's answers on the photos that have no given one, measured on photos that were drawn "
    "at random and checked. Precision and recall have their 95% interval and count in brackets."
)
_GIVEN = (
    "Against the given answers of the test photos. If somebody chose which of those to answer, "
    "the figures hold only for photos like them."
)
_MEANS = (
    "mAUROC and mAP measure how well the scores rank images, mAP@50 the top 50 images, mLA "
    "localisation and F1 the binary labels. Each is a mean over attributes, from 0 to 1, with its "
    "95% interval."
)
_WHOLE = " Where a question takes several options at once, all of them must agree."
#: With more questions, their accuracies on the test photos are left to `evaluate attributes`.
_MOST_QUESTIONS = 60
_OLD = " A row without intervals is from an older release: `evaluate attributes` adds them."


def sentences(manifest: Manifest) -> list[tuple[str, str]]:
    """What leads a page: the names of configs, each with how right its answers are."""
    found: dict[str, list[str]] = {}
    for name in sorted(
        manifest.configs, key=lambda n: manifest.configs[n].provenance.kind != "fill"
    ):
        if sentence := _sentence(manifest, name):
            found.setdefault(sentence, []).append(name)
    return [(", ".join(names), sentence) for sentence, names in found.items()]


def tables(manifest: Manifest) -> list[Table]:
    """From the random sample, and from the test photos."""
    return with_states([*_sample_tables(manifest), _by_question(manifest), _means(manifest)])


def _sentence(manifest: Manifest, name: str) -> str | None:
    config = manifest.configs[name]
    made = config.provenance
    if made.realised_walr is not None:
        return (
            f"{made.realised_walr:.0%} of the positive train labels were hit by noise on purpose."
        )
    if made.kind == "fill":
        if name in manifest.stale_configs:
            return "Answers have changed since it was made, so its accuracy is unknown."
        if promise := made.settings.get("promise"):
            return str(promise)
        model = str(made.settings.get("model"))
        return _sentence(manifest, model) if model in manifest.configs else Accuracy().sentence
    if (sampled := _sampled(manifest, name)) and sampled.photos:
        return sampled.sentence
    tested = result(config, "attributes")
    overall = Share.model_validate(tested.get("overall") or {})
    if (
        overall.checked
        and _is_current(manifest, name, "attributes")
        and tested["labelled"] >= _FULLY_LABELLED * tested["rows"]
    ):
        return (
            f"On {counted(tested['labelled'], 'test photo')}, {overall.percent} of its "
            f"{overall.checked:,} answers agree with the given ones ({overall.interval}, with 95% "
            "confidence)."
        ) + _WHOLE * any(q.kind == "any" for q in manifest.vocabulary_of(name).questions)
    if result(config, ACCURACY) and not sampled:
        return "Answers have changed since its accuracy was measured."
    return Accuracy().sentence if "scores" in config.columns else None


def _is_current(manifest: Manifest, name: str, evaluator: str) -> bool:
    """Whether a result is of the answers as they are, even if its model could learn more."""
    origins = manifest.configs[name].result_origins.get(evaluator, {}).values()
    return all(
        origin.inputs[other] == revision
        for origin in origins
        for other, revision in manifest.revisions(origin.inputs).items()
    )


def _sampled(manifest: Manifest, name: str) -> Accuracy | None:
    stored = result(manifest.configs[name], ACCURACY)
    if not stored or not _is_current(manifest, name, ACCURACY):
        return None
    asked = manifest.vocabulary_of(DEFAULT) if DEFAULT in manifest.configs else manifest.vocabulary
    return Accuracy.from_stored(stored, asked)


def _sample_tables(manifest: Manifest) -> Iterator[Table]:
    for name in manifest.configs:
        if (found := _sampled(manifest, name)) and found.photos:
            header, rows = found.table(MISSING)
            yield Table(f"Accuracy of {name}", _SAMPLE, header, [[*r, MISSING] for r in rows])


def _tested(manifest: Manifest) -> dict[str, Mapping[str, Any]]:
    found = {name: result(config, "attributes") for name, config in manifest.configs.items()}
    return {name: stored for name, stored in found.items() if stored}


def _by_question(manifest: Manifest) -> Table:
    rows = []
    for name, found in _tested(manifest).items():
        questions = manifest.vocabulary_of(name).questions
        names = {attribute: q.name for q in questions for attribute in q.attributes}
        each = [
            (names.get(q["attribute"]), q["checked"], q["accuracy"], (q["low"], q["high"]))
            for q in found.get("questions", ())
        ]
        old = [(g["name"], g["rows"], g["accuracy"], None) for g in found.get("groups", ())]
        state = state_of(manifest, name, "attributes")
        rows += [
            [name, question, figure(photos, 0), bounded(accuracy, interval), state]
            for question, photos, accuracy, interval in each or old
            if question and photos and len(questions) <= _MOST_QUESTIONS
        ]
    header = ["config", "question", "photos", "accuracy"]
    return Table("Accuracy on the test photos", _GIVEN, header, rows, naming=2)


def _means(manifest: Manifest) -> Table:
    results = _tested(manifest)
    means = {
        (name, kind): scores
        for name, found in results.items()
        for kind in ("seen", "novel")
        if isinstance(scores := found.get(kind), dict) and scores.get("attributes")
    }
    order = quality_order(means.values())
    rows = [
        [
            *(name, kind if manifest.zero_shot else MISSING),
            ", ".join(results[name].get("splits", ())) or MISSING,
            figure(results[name].get("labelled", results[name].get("rows")), 0),
            figure(scores["attributes"], 0),
            *(bounded(scores.get(key), scores.get("intervals", {}).get(key)) for key in order),
            state_of(manifest, name, "attributes"),
        ]
        for (name, kind), scores in means.items()
    ]
    old = any("intervals" not in scores for scores in means.values())
    header = ["config", "attributes", "on", "images", "scored", *order.values()]
    note = f"Against the source labels. {_MEANS}{_OLD * old}"
    return Table("Measured label quality", note, header, rows, naming=1 + manifest.zero_shot)
