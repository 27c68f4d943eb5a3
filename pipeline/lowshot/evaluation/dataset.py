"""Labelled clips with their streams and texts, from which a head's inputs are made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lowshot.datasets.clips import Clip
from lowshot.evaluation.sources import Recipe, Source, file_sources, parted_for_text
from lowshot.evaluation.suitability import aligned_stream
from lowshot.evaluation.texts import Texts, texts_in
from lowshot.heads.base import Head, Inputs
from lowshot.heads.streams import Stream, stacked
from lowshot.splits.episodes import Episodes, Pool
from lowshot.store.feature_file import Features


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str  # for messages: "the test set"
    clips: Sequence[Clip]
    sources: Mapping[str, Source]
    texts: Texts | None = None
    listed_classes: Sequence[str] = ()  # where they are more than the clips' own
    # The first clips, as the head has already described them. `sources` then hold the others.
    described: Mapping[str, Stream] | None = None

    @cached_property
    def pool(self) -> Pool:
        labels, groups = [c.label for c in self.clips], [c.group or c.clip_id for c in self.clips]
        return Pool(labels, groups, self.name, [clip.split == "train" for clip in self.clips])

    @property
    def classes(self) -> list[str]:
        return list(self.listed_classes or self.pool.classes)

    @cached_property
    def label(self) -> np.ndarray:
        number = {name: index for index, name in enumerate(self.classes)}
        return np.array([number[clip.label] for clip in self.clips], int)

    @property
    def recipes(self) -> dict[str, Recipe]:
        """With each stream's width."""
        return {name: s.recipe | {"dim": s.shape[1]} for name, s in self.sources.items()}

    @property
    def text_recipe(self) -> Recipe | None:
        return self.texts.recipe | {"dim": self.texts.dim} if self.texts else None

    @property
    def recipe(self) -> Recipe:
        """Of all streams together, for the report."""
        recipes = [source.recipe for source in self.sources.values()]
        seen = sorted({name for recipe in recipes for name in recipe.get("trained_on", ())})
        joined = {"kind": "joined", "streams": recipes, "trained_on": seen}
        return joined if len(recipes) > 1 else recipes[0]

    @property
    def trained_on(self) -> list[str]:
        """The classes that an encoder was fine-tuned on."""
        return self.recipe.get("trained_on", [])

    def take(self, rows: np.ndarray, name: str = "", *, keep_classes: bool = False) -> Dataset:
        return Dataset(
            name or self.name,
            [self.clips[row] for row in rows],
            {key: source.take(rows) for key, source in self.sources.items()},
            self.texts,
            self.classes if keep_classes else (),
        )

    @cached_property
    def first_stream(self) -> Dataset:
        """What the baseline reads. Concatenating further streams could only flatter its rivals."""
        return replace(self, sources=dict([next(iter(self.sources.items()))]))

    def answers(self, episodes: Episodes) -> np.ndarray:
        """(episodes, queries): each query's class, as a position in its episode."""
        return (episodes.classes[:, None] == self.label[episodes.query][..., None]).argmax(2)

    def inputs(self, head: Head, *, training: bool = False) -> Inputs:
        streams = {name: source.described(head) for name, source in self.sources.items()}
        for name, first in (self.described or {}).items():
            streams[name] = stacked([first, streams[name]])
        inputs, texts = Inputs(streams, group=self.pool.group), self.texts
        main = aligned_stream(self.recipes, self.text_recipe)
        if training and head.scope.views:
            source = self.sources[main or next(iter(streams))]
            views = [source.described(head, 1 + view).values for view in range(source.views)]
            inputs = replace(inputs, views=views)
        if head.text == "none" or texts is None:
            return inputs
        # Features from elsewhere do not name their model, so the match is recorded here.
        space = (main and streams[main].text_space) or texts.recipe.get("revision", "class_text")
        if main:
            streams[main] = replace(streams[main], text_space=space)
        clip_ids = [clip.clip_id for clip in self.clips]
        return replace(
            inputs,
            text_space=space,
            wordings=texts.wordings(self.classes),
            class_text=texts.class_vectors(self.classes),
            clip_text=texts.clip_vectors(clip_ids) if head.text == "any" else None,
        )


def dataset_in(name: str, clips: Sequence[Clip], features: Features, text: Features) -> Dataset:
    texts, clip_ids = texts_in(text), [clip.clip_id for clip in clips]
    sources = parted_for_text(file_sources(features, clip_ids), texts)
    return Dataset(name, clips, sources, texts)
