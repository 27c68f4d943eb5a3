"""A scikit-learn estimator around any head."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from lowshot.base.errors import LowshotError
from lowshot.datasets.clips import Clip
from lowshot.evaluation.class_text import texts_for
from lowshot.evaluation.dataset import Dataset
from lowshot.evaluation.given import column, count_of, read_given
from lowshot.evaluation.left_out import fitted_temperature, left_out_scores, probabilities
from lowshot.evaluation.on_all_classes import TEST, all_classes_part, training_parts
from lowshot.evaluation.runner import Runner, Trial
from lowshot.evaluation.suitability import check_suitable, shots_taken
from lowshot.heads.extras import Calibrated, Memorises
from lowshot.heads.lookup import Method, make_head, name_of
from lowshot.splits.folds import Fold, as_episode
from lowshot.training.params import Fitted


class Classifier(ClassifierMixin, BaseEstimator):
    """Classify clips by labelled examples.

    `method` is a name, `module:Class`, or a head's class or object. X is (clips, frames, dim),
    (clips, dim), several streams (a mapping, or `Streams` where it must be split), or feature
    files. Class text is `class_text`, an array for each class, or else is encoded from the
    classes' names and `descriptions` by `text_encoder` or the model of the feature file.
    A transductive head sees all the clips of one call of `predict` together.
    """

    def __init__(
        self,
        method: Method = "fusion-visual",
        options: Mapping[str, Any] | None = None,
        class_text: Mapping[Any, Any] | None = None,
        seed: int = 0,
        text_encoder: str | Path | None = None,
        descriptions: str | Path | None = None,
    ) -> None:
        self.method, self.options, self.seed = method, options, seed
        self.class_text, self.text_encoder = class_text, text_encoder
        self.descriptions = descriptions

    def _runner(self) -> Runner:
        return Runner(name_of(self.method), "classes")

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Examples of one source group never vouch for each other."""
        for name in ("_left_out", "_temperature"):
            self.__dict__.pop(name, None)
        head, sources = make_head(self.method, self.options), read_given(X)[1]
        count = count_of(sources)
        classes, label = np.unique(column("y", y, count), return_inverse=True)
        group = np.arange(count) if groups is None else column("groups", groups, count)
        names = [str(name) for name in classes]
        texts = texts_for(
            head, names, sources, self.class_text, self.text_encoder, self.descriptions
        )
        # Classes are numbered within, so that their order is that of `classes_` for any type.
        keys = [f"{number:06}" for number in range(len(names))]
        if texts:
            texts.wordings(names)
            by_class = {key: texts.by_class[name] for key, name in zip(keys, names, strict=True)}
            texts = replace(texts, by_class=by_class)
        clips = [Clip(str(n), "", keys[label[n]], group=f"_{group[n]}") for n in range(count)]
        data, runner = Dataset("the examples", clips, sources, texts), self._runner()
        shots = shots_taken(head, "classes", [1]) or [0]
        check_suitable(runner.method, head, "classes", shots, data.recipes, data.text_recipe)

        fitted, members = Fitted(), data.pool.members
        if head.trains:
            train = training_parts(data, Fold(self.seed, 0, members, np.arange(0)), "all")
            fitted = next(runner.run([Trial(head, train=train, seed=self.seed)])).fitted
        if isinstance(head, Memorises):
            episode = as_episode(members, np.arange(0))
            weights = head.memorise(runner.inputs(head, data), fitted.weights, episode)
            fitted = replace(fitted, weights=weights)
        self.classes_, self.head_, self.examples_, self.fitted_ = classes, head, data, fitted
        self.streams_ = runner.inputs(head, data).streams
        return self

    def _scores(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        head, examples, given = self.head_, self.examples_, read_given(X)[1]
        if len(given) == len(examples.sources) and not given.keys() & examples.sources.keys():
            given = dict(zip(examples.sources, given.values(), strict=True))  # other files' names
        shapes = [{name: s.shape for name, s in x.items()} for x in (given, examples.sources)]
        if shapes[0] != shapes[1]:
            raise LowshotError(
                "the clips' streams have the (frames, dim) {}, but the examples' had {}.".format(
                    *shapes
                )
            )
        sources = {
            name: replace(source, parts=given[name].parts)
            for name, source in examples.sources.items()
        }
        rows = len(examples.clips) + np.arange(count_of(given))
        queries = [Clip("", "", examples.classes[0], group="query")] * len(rows)
        clips = [*examples.clips, *queries]
        data = Dataset("the clips", clips, sources, examples.texts, described=self.streams_)
        shots: Any = "all" if head.scope.reads_support or head.trains else 0
        test = all_classes_part(head, data, examples.pool.members, rows, shots)
        trial = Trial(head, {TEST: test}, seed=self.seed, fitted=self.fitted_)
        return next(self._runner().run([trial])).scores[TEST][0]

    @cached_property
    def _left_out(self) -> np.ndarray:
        return left_out_scores(self._runner(), self.head_, self.examples_, self.fitted_, self.seed)

    @cached_property
    def _temperature(self) -> float:
        if isinstance(self.head_, Calibrated):
            return 1.0
        return fitted_temperature(self._left_out, self.examples_.label)

    def decision_function(self, X: Any) -> np.ndarray:
        """The head's own (clips, classes) scores. For two classes, their difference."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        scores = self._scores(X)
        if len(lost := np.flatnonzero(np.isneginf(scores).all(1))):
            raise LowshotError(f"clip {lost[0]} is missing from every stream, so it has no class.")
        return self.classes_[scores.argmax(1)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """(clips, classes), calibrated on examples whose source group is left out."""
        return probabilities(self._scores(X), self._temperature)

    @property
    def left_out_proba_(self) -> np.ndarray:
        """(examples, classes), each with its source group left out. NaN if its class has one."""
        check_is_fitted(self)
        found = probabilities(self._left_out, self._temperature)
        true = self._left_out[np.arange(len(found)), self.examples_.label]
        return np.where(np.isfinite(true)[:, None], found, np.nan)
