"""`Labeller`: a model that answers questions about photos, with no dataset folder."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import JsonValue

from ..annotators.contract import silent
from ..annotators.features.cells import Extract, Extractor
from ..annotators.features.devices import check_device
from ..annotators.features.extraction import CHUNK, Extraction
from ..annotators.fitted import FittedAnnotator, Prediction
from ..annotators.own_methods import remember
from ..annotators.registry import DEFAULT_METHOD
from ..folder import Folder
from ..folder.answer_table import CONFIDENCE
from ..parallel.progress import bar, note
from ..schemas import model_answers
from ..schemas.answers import to_answers
from ..schemas.errors import DatasetFactoryError, counted
from ..schemas.files import refuse_existing, write_atomically
from ..schemas.labels import Labels, Locations
from ..schemas.vocabulary import Vocabulary
from ..sources.labels.reading import read_answers
from ..sources.vocabulary.reading import as_vocabulary
from . import tuning
from .given_boxes import GivenBox
from .given_images import GivenImages
from .job import Annotation
from .saved_models import annotator_file, saved_extractors


class Labeller:
    """Learns to answer questions about photos, from their names and from any answers you have.

    It is the model that `annotate` fits and `label` runs. Wherever it takes `images`, give PIL
    images, paths or bytes: one of them, a list, a Series, a `datasets` column, or a folder.

    Args:
        vocabulary: The questions: a vocabulary file, the same as a dict, a list of attribute
            names, or a `Vocabulary`. By default they are the columns of the `answers` of `fit`.
        fine_tune: Also train the backbone. It takes minutes, and pays far from the web's photos.
        fine_tune_steps: For this many steps of 16 photos. By default it goes by the answers.
        method: A method's name, a "package.module:Class", or a subclass of `Annotator`.
        backbone: A timm model, Hub id or weights file, by default the method's.
        weights: The backbone's weights, as a safetensors file.
        text_model: A SigLIP's Hub id or folder, "none", or "auto" for SigLIP 2.
        vectors: A word2vec or GloVe file, for methods that start from word vectors.
        device: Where the networks run: "auto", "cpu", "cuda", "cuda:N" or "mps".
        precision: The number format in which they run.
        seed: The same seed gives the same model on the same machine and thread count.
        **settings: The method's own settings.

    Example:
        >>> answers = pandas.DataFrame({"colour": ["red", "blue", None]})
        >>> labeller = Labeller().fit(["1.jpg", "2.jpg", "3.jpg"], answers)
        >>> labeller.predict(["4.jpg"])["colour"].tolist()
        ['blue']
    """

    def __init__(
        self,
        vocabulary: Vocabulary | str | Path | Mapping[str, Any] | Sequence[str] | None = None,
        *,
        fine_tune: bool = False,
        fine_tune_steps: int | None = None,
        method: str | type = DEFAULT_METHOD,
        backbone: str | Path | None = None,
        weights: str | Path | None = None,
        text_model: str | Path = "auto",
        vectors: str | Path | None = None,
        device: str = "auto",
        precision: str = "auto",
        seed: int = 0,
        **settings: Any,
    ) -> None:
        self._vocabulary = None if vocabulary is None else as_vocabulary(vocabulary)
        self._options: dict[str, Any] = {
            "fine_tune": fine_tune,
            "fine_tune_steps": fine_tune_steps,
            "method": method,
            "backbone": backbone,
            "weights": weights,
            "text_model": text_model,
            "vectors": vectors,
            "device": check_device(device),
            "precision": precision,
            "settings": {"seed": seed, **settings},
        }
        self._loaded: dict[str, Extract] = {}
        self._model: tuple[FittedAnnotator, Extraction] | None = None

    def fit(
        self, images: Any, answers: Any = None, *, boxes: Any = None, masks: Any = None
    ) -> Self:
        """Learn from photos and their answers, in place of all that was learned before.

        Photos without answers help too. Their features are kept while the labeller exists, so
        fitting again with more answers is quick.

        Args:
            images: The photos.
            answers: A DataFrame or a dict with a column for each question and a row for each
                photo, in the order of `images`. An empty cell is unknown. With a vocabulary, this
                may be left out.
            boxes: Learn about objects, as in `predict`. `answers` then has a row for each box.
            masks: The objects' masks, as in `predict`.

        Example:
            >>> Labeller("questions.yaml").fit("photos").predict("photos")
        """
        if not (given := GivenImages.of(images).with_boxes(boxes, masks).with_common_white()):
            raise DatasetFactoryError("There are no images to learn from.")
        vocabulary, labels = _read(answers, self._vocabulary, len(given))
        if given.boxes:
            labels = replace(labels, photo=np.array([box.image for box in given.boxes]))
        objects = bool(given.boxes)
        job = Annotation.of(vocabulary, white=given.white, of_objects=objects, **self._options)
        job.visible(labels)  # refuses too few answers before any photo is read
        photos = given.as_photos(Path(self._cache.name))
        features = photos.features(job.extractors, self._loaded)
        fitted = job.fit(labels, features, bar)
        if job.fine_tune:
            tuning.fine_tune_backbone(job, fitted, labels, photos, features)
        return self._serve(fitted, fitted.extractors(job.backbone, job.text_model))

    def predict(
        self, images: Any, boxes: Any = None, *, masks: Any = None, confidence: bool = False
    ) -> pd.DataFrame:
        """The answers: a row for each photo or box, and a column for each question.

        A cell holds an option, "yes", "no" or "not applicable", as in `Folder.to_pandas`. It is
        empty if the model has no evidence on the question.

        Args:
            images: The photos. A Series or a dict passes its index on, and a folder its files.
            boxes: Objects to answer for, each as x, y, width and height in pixels of the upright
                photo: one for each image, a list for each image, or any number for one image.
            masks: For each box, its object's pixels, as an array of the image's height and width.
            confidence: Add a column QUESTION_confidence, the chance that the answer is right.

        Example:
            >>> labeller.predict("shirt.jpg").loc[0, "sleeves"]
            'short'
        """
        given = GivenImages.of(images).with_boxes(boxes, masks)
        scores, labels, _ = self.run(given)
        names = [question.name for question in self.vocabulary.questions]
        found = pd.DataFrame(to_answers(labels, self.vocabulary), given.index, names)
        if confidence:
            chances = model_answers.confidence(scores, labels, self.vocabulary)
            found[[CONFIDENCE.format(name) for name in names]] = chances
        return found

    def predict_proba(self, images: Any, boxes: Any = None, *, masks: Any = None) -> pd.DataFrame:
        """The probabilities: a row for each photo, and a column for each attribute.

        The columns are `colour::red` for an option, and `worn` for the yes of a yes-or-no question.
        Those of a question with `only_for` hold if the question applies.

        Args:
            images: The photos, as for `predict`.
            boxes: Objects in them, likewise.
            masks: The objects' masks, likewise.

        Example:
            >>> labeller.predict_proba(photos)["colour::red"].nlargest(5)
        """
        given = GivenImages.of(images).with_boxes(boxes, masks)
        return pd.DataFrame(self.run(given).scores, given.index, list(self.vocabulary.names))

    def save(self, file: str | Path, *, overwrite: bool = False) -> None:
        """Write the model as one safetensors file, which `load` and `label` read.

        It names the pretrained models, and holds neither their weights nor any photo.

        Args:
            file: Where to write. An annotator that was saved there before is replaced.
            overwrite: Replace any other file too.

        Example:
            >>> labeller.save("shirts.safetensors")
        """
        target, content = Path(file).expanduser(), self.fitted.to_bytes()
        if target.is_dir():
            raise DatasetFactoryError(f"{target} is a folder. Give the name of a file.")
        refuse_existing(target, overwrite or FittedAnnotator.is_saved_at(target))
        target.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(target, content)
        remember(self.fitted.kind, content)

    @classmethod
    def load(
        cls,
        file: str | Path | Folder,
        config: str | None = None,
        *,
        method: str | type | None = None,
        weights: str | Path | None = None,
        text_model: str | Path | None = None,
        device: str = "auto",
    ) -> Self:
        """Open a saved model, or the one that `annotate` left in a dataset, and load its networks.

        Args:
            file: A file that `save` wrote, a dataset folder, or a dataset's Hub id.
            config: The config whose annotator to use, if the dataset has several.
            method: The class of an annotator that someone else fitted with a method of their own.
            weights: The backbone's weights, if it was fitted on a local file.
            text_model: The text model's folder, likewise.
            device: Where the networks run: "auto", "cpu", "cuda", "cuda:N" or "mps".

        Example:
            >>> Labeller.load("shirts.safetensors").predict("new-photos")
        """
        fitted = FittedAnnotator.load(annotator_file(file, config), method)
        spec = fitted.spec
        labeller = cls(
            spec.vocabulary,
            fine_tune=fitted.tuned is not None,
            method=fitted.kind,
            backbone=spec.backbone,
            weights=weights,
            text_model=text_model or spec.text_model or "none",
            device=device,
            precision=spec.precision,
            **dict(spec.settings),
        )
        labeller._serve(fitted, saved_extractors(fitted, weights, text_model, device))
        labeller._ready()[1].load()
        return labeller

    @property
    def vocabulary(self) -> Vocabulary:
        """The questions that the fitted model answers."""
        return self.fitted.spec.vocabulary

    @property
    def estimate(self) -> dict[str, JsonValue] | None:
        """After `fit`, the quality on photos that it set aside, if there were enough answers."""
        return self.fitted.estimate

    @property
    def fitted(self) -> FittedAnnotator:
        """The model itself, which reads features and gives arrays."""
        return self._ready()[0]

    def run(self, images: GivenImages) -> Prediction:
        """The scores, labels and peaks as arrays. Only a few photos are in memory at a time."""
        (fitted, extraction), found = self._ready(), []
        images = replace(images, white=fitted.spec.white)
        if fitted.spec.of_objects and images.boxes is None:
            note(
                "This model learned about objects, so it takes each image for one object, without "
                "its surroundings. Give `Labeller.predict` whole photos and their boxes instead."
            )
            images = replace(images, boxes=list(map(GivenBox, range(len(images)))))
        progress = bar if len(images) > CHUNK else silent
        with progress("Labelling", len(images)) as advance:
            for start in range(0, len(images), CHUNK):
                photos = list(images.read(range(len(images))[start : start + CHUNK]))
                found.append(fitted.predict(extraction.features(photos)))
                advance(len(photos))
        return Prediction.joined(found, len(self.vocabulary.attributes))

    def __repr__(self) -> str:
        if self._model is None:
            return "Labeller(not fitted yet)"
        questions = counted(len(self.vocabulary.questions), "question")
        return f"Labeller({self.fitted.spec.method}, {questions})"

    @cached_property
    def _cache(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix="dataset-factory-", ignore_cleanup_errors=True)

    def _serve(self, fitted: FittedAnnotator, extractors: Mapping[str, Extractor]) -> Self:
        keys = {extractor.key for extractor in extractors.values()}
        self._loaded = {key: model for key, model in self._loaded.items() if key in keys}
        self._model = fitted, Extraction(extractors, self._loaded)
        return self

    def _ready(self) -> tuple[FittedAnnotator, Extraction]:
        if self._model is None:
            raise DatasetFactoryError(
                "This labeller is not fitted yet. Call `fit` with some photos first; with a "
                "vocabulary it needs no answers. `Labeller.load` opens a saved one."
            )
        return self._model


def _read(answers: Any, vocabulary: Vocabulary | None, count: int) -> tuple[Vocabulary, Labels]:
    """The questions, and the answers as the labels of `count` train rows of one class."""
    if answers is not None:
        is_plain = isinstance(answers, Mapping | list | pd.Series)
        given = read_answers(pd.DataFrame(answers) if is_plain else answers, vocabulary)
        vocabulary, attributes = given.vocabulary, given.attributes
        if not vocabulary.seen:
            vocabulary = vocabulary.with_seen(compress(vocabulary.names, given.stated.any(axis=0)))
    elif vocabulary is not None:
        attributes = np.full((count, len(vocabulary.attributes)), -1, np.int8)
    else:
        raise DatasetFactoryError("Give `answers`, or give the labeller a `vocabulary`.")
    if len(attributes) != count:
        raise DatasetFactoryError(
            f"There are {counted(count, 'image')} and answers for {len(attributes):,}. "
            "Give a row for each image or box, in the same order, with empty cells where none is "
            "known."
        )
    ids, split = np.arange(count).astype(str).astype(object), np.full(count, "train", object)
    classes = np.zeros(count, np.int64)
    return vocabulary, Labels(vocabulary.names, ids, split, classes, attributes, Locations.empty())
