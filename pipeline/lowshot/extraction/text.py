"""Text features, in the same file format and cache as visual ones.

A row with an empty `clip_id` is one wording of its class. The other rows are clips' own texts. A
row holds the whole text's vector and then its tokens'. Its `timestamps_s` say where in the text
each token ends, and are NaN for padding.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lowshot.base.console import progress, say
from lowshot.base.errors import LowshotError, some
from lowshot.base.files import read_text
from lowshot.base.hashes import hash_value
from lowshot.datasets.clips import Clip, Key
from lowshot.datasets.descriptions import read_descriptions
from lowshot.datasets.inflection import ing_forms
from lowshot.datasets.names import readable, tags_of, without_name
from lowshot.datasets.params import Embed
from lowshot.encoders.catalog import PinnedModel
from lowshot.encoders.recipe import text_recipe
from lowshot.encoders.text import open_text_encoder
from lowshot.extraction.params import ING_SLOT, NAME_SLOT, TextParams, prompt_sets
from lowshot.store.cache import Cache, Fill, as_row
from lowshot.store.feature_file import FeatureRow, write_features

_TAGS_A_CLASS = 20


@dataclass(frozen=True)
class ClassText:
    """The wordings of one class and their features."""

    wordings: list[str]
    tokens: np.ndarray  # (wordings, tokens, dim) float16; the first token is the whole wording
    mask: np.ndarray  # (wordings, tokens); false for padding

    @property
    def vectors(self) -> np.ndarray:
        """(wordings, dim) float32: one vector for each wording."""
        return self.tokens[:, 0].astype(np.float32)


def _text_row(text: str, label: str, clip_id: str = "") -> Clip:
    return Clip(clip_id, "", label, sha256=hashlib.sha256(text.encode()).hexdigest(), text=text)


def _templates(params: TextParams, pinned: PinnedModel) -> list[str]:
    """Models that were trained on captions get captions. Others read the bare name."""
    if params.templates is not None:
        return params.templates
    return prompt_sets()["captions" if pinned.family == "joint" else "names"]


def _inflected(labels: Iterable[str], templates: list[str]) -> dict[str, str]:
    """The labels that these templates put into the -ing form, and that form."""
    if not any(ING_SLOT in template for template in templates):
        return {}
    return {label: form for label, form in ing_forms(labels).items() if form != readable(label)}


def _say_inflected(labels: Iterable[str], params: TextParams, pinned: PinnedModel) -> None:
    if forms := _inflected(sorted(set(labels)), _templates(params, pinned)):
        pairs = (f'{label} as "{form}"' for label, form in forms.items())
        say(f"The text encoder reads the class {some(pairs, 8)}.")


def wordings(
    labels: Iterable[str],
    params: TextParams,
    pinned: PinnedModel,
    undescribed: Collection[str] = (),
) -> dict[str, list[str]]:
    """For each class, the templates filled in with its name, and then its descriptions."""
    if params.tokens and pinned.family == "elmo":
        raise LowshotError("ELMo gives whole texts only. Leave out `tokens`.")
    templates, labels = _templates(params, pinned), sorted(set(labels))
    inflected = _inflected(labels, templates)
    described = (
        read_descriptions(params.descriptions, labels, undescribed) if params.descriptions else {}
    )
    found = {}
    for label in labels:
        name = readable(label)
        form = inflected.get(label, name)
        filled = [text.replace(NAME_SLOT, name).replace(ING_SLOT, form) for text in templates]
        found[label] = filled * any(map(str.isalnum, name)) + described.get(label, [])
        if not found[label]:
            raise LowshotError(f"the class '{label}' has no text to encode. Give it a name.")
    return found


def text_rows(
    clips: Sequence[Clip], params: TextParams, pinned: PinnedModel, others: Sequence[str] = ()
) -> list[Clip]:
    """What to encode, with the classes of other datasets. Without tags, names stand in for them."""
    by_class = wordings([*(clip.label for clip in clips), *others], params, pinned)
    rows = [_text_row(text, label) for label, texts in by_class.items() for text in texts]
    if params.source == "names":
        return rows
    if not any(clip.text for clip in clips):
        if params.source == "tags":
            return rows
        raise LowshotError("`source: tags-without-name` needs a list with a `text` column.")
    for clip in clips:
        tags = tags_of(clip.text) or [readable(clip.label)]
        if params.source == "tags-without-name":
            tags = without_name(tags, clip.label) or ["video"]
        rows.append(_text_row(", ".join(tags), clip.label, clip.clip_id))
    return rows


def _encode(
    rows: list[Clip], pinned: PinnedModel, cache: Cache, corpus: list[str], optional: bool
) -> list[Key]:
    """Returns the texts of which the encoder knows no word, if they are `optional`."""
    unknown: list[Key] = []
    if not rows:
        return []
    encoder, length = open_text_encoder(pinned, corpus), 1 + cache.recipe["tokens"]
    rows = sorted(rows, key=lambda row: len(row.text))  # Less padding in a batch.
    with cache.writer() as add, progress(Path(pinned.model).name, len(rows), "texts") as advance:
        for row, encoded in zip(rows, encoder.encode([row.text for row in rows]), strict=True):
            if encoded is None and optional:
                unknown.append(row.key)
                continue
            if encoded is None:
                raise LowshotError(
                    f"{pinned.model} knows no word of '{row.text}' (class {row.label}). Reword "
                    "it, or use a model that reads parts of words, such as fasttext."
                )
            padding = (0, max(length - len(encoded.ends), 0))
            vectors = np.pad(encoded.vectors[:length], (padding, (0, 0)))
            ends = np.pad(np.array(encoded.ends[:length], float), padding, constant_values=np.nan)
            if (stored := as_row(vectors, ends, encoder.runtime)) is None:
                raise LowshotError(f"{pinned.model} gave NaN or only zeros for '{row.text}'.")
            add(row, stored)
            advance(1)
    say(f"{pinned.model}: encoded {len(rows)} texts.")
    return unknown


def _cache_and_filler(
    rows: list[Clip], pinned: PinnedModel, params: TextParams, *, optional: bool = False
) -> tuple[Cache, Fill]:
    """The cache for these rows, and the function that encodes those that it lacks."""
    corpus = []
    if pinned.family == "cbow":
        corpus = [row.text for row in rows if not row.clip_id]
        corpus += read_text(Path(params.corpus).expanduser()).splitlines() if params.corpus else []
        pinned = replace(pinned, revision=f"cbow-{hash_value(corpus)}")
    cache = Cache(text_recipe(pinned, params.tokens))
    return cache, lambda lacking: _encode(lacking, pinned, cache, corpus, optional)


def _in_memory(rows: list[Clip], cache: Cache, fill: Fill) -> list[tuple[Clip, FeatureRow]]:
    def read(known: list[Clip]) -> list[tuple[Clip, FeatureRow]]:
        stored = dict(cache.rows(known))
        return [(row, stored[position]) for position, row in enumerate(known)]

    return cache.complete(rows, fill, read)


def extract_text(
    clips: Sequence[Clip],
    pinned: PinnedModel,
    params: TextParams,
    out: Path,
    others: Sequence[str] = (),
) -> None:
    rows = text_rows(clips, params, pinned, others)
    _say_inflected((row.label for row in rows), params, pinned)
    cache, fill = _cache_and_filler(rows, pinned, params)
    cache.assemble(out, rows, fill)


def class_texts(
    classes: Sequence[str],
    pinned: PinnedModel,
    params: TextParams,
    undescribed: Collection[str] = (),
) -> dict[str, ClassText]:
    """The text of each class, in the order of `classes`.

    With `params.descriptions`, every class needs a description, except the `undescribed` ones.
    """
    by_class = wordings(classes, params, pinned, undescribed)
    _say_inflected(classes, params, pinned)
    rows = [_text_row(text, label) for label, texts in by_class.items() for text in texts]
    stored: dict[str, list[FeatureRow]] = defaultdict(list)
    for row, values in _in_memory(rows, *_cache_and_filler(rows, pinned, params)):
        stored[row.label].append(values)
    return {
        label: ClassText(
            by_class[label],
            np.stack([row.features for row in stored[label]]),
            ~np.isnan([row.timestamps_s for row in stored[label]]),
        )
        for label in classes
    }


def class_meanings(
    clips: Sequence[Clip],
    pinned: PinnedModel,
    embed: Embed,
    out: Path | None = None,
    *,
    optional: bool = False,
) -> dict[str, np.ndarray]:
    """A unit vector for each class: of its name, or of its clips' commonest tags.

    The vectors are also written to `out`, if it is given.
    If classes are `optional`, one whose words the encoder does not know is left out.
    """
    tags: dict[str, Counter[str]] = defaultdict(Counter)
    for clip in clips:
        tags[clip.label].update(tags_of(clip.text) if embed == "tags" else ())
    if embed == "tags" and not any(tags.values()):
        raise LowshotError("`embed: tags` needs clips with text. Use `embed: names`.")
    texts = {c: ", ".join(t for t, _ in tags[c].most_common(_TAGS_A_CLASS)) for c in sorted(tags)}
    rows = [_text_row(text or readable(label), label) for label, text in texts.items()]
    cache, fill = _cache_and_filler(rows, pinned, TextParams(model=pinned.model), optional=optional)
    if out:
        cache.assemble(out, rows, fill)
    vectors = {
        row.label: values.features[0].astype(np.float32)
        for row, values in _in_memory(rows, cache, fill)
    }
    if not vectors:
        raise LowshotError(f"{pinned.model} knows no word of any class.")
    if unknown := sorted(texts.keys() - vectors.keys()):
        say(f"{pinned.model} knows no word of {some(unknown)}, so they are left out.")
    return {label: vector / np.linalg.norm(vector) for label, vector in vectors.items()}


def write_no_text(out: Path) -> None:
    """DVC has no optional dependency, so an experiment without text depends on an empty file."""
    write_features(out, {"kind": "text"}, [], [])
