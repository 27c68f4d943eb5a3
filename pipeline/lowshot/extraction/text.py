"""Text features, in the same file format and cache as visual ones.

A row with an empty `clip_id` is one wording of its class. The other rows are clips' own texts.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lowshot.base.console import progress, say
from lowshot.base.errors import LowshotError
from lowshot.datasets.clips import Clip, Key
from lowshot.datasets.names import readable, tags_of, without_name
from lowshot.datasets.params import Embed
from lowshot.encoders.recipe import text_recipe
from lowshot.encoders.text import open_text_encoder
from lowshot.encoders.weights import Weights
from lowshot.extraction.params import TextParams
from lowshot.store.cache import Cache, as_row
from lowshot.store.feature_file import load_features, write_features

# For models that were trained on captions. Others read the bare name.
CAPTIONS = ("a photo of {}.", "a video of {}.", "a video of a person {}.", "{}")
_TAGS_A_CLASS = 20


def _text_row(text: str, label: str, clip_id: str = "") -> Clip:
    return Clip(clip_id, "", label, sha256=hashlib.sha256(text.encode()).hexdigest(), text=text)


def text_rows(clips: Sequence[Clip], params: TextParams, weights: Weights) -> list[Clip]:
    """What to encode. Where no clip has text of its own, class names stand in for tags."""
    templates = params.templates or (CAPTIONS if weights.family == "joint" else ("{}",))
    rows = []
    for label in sorted({clip.label for clip in clips}):
        if not readable(label):
            raise LowshotError(f"the class '{label}' has no text to encode. Give it a name.")
        rows += [_text_row(t.replace("{}", readable(label)), label) for t in templates]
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


def _encode(rows: list[Clip], weights: Weights, cache: Cache) -> list[Key]:
    if not rows:
        return []
    encoder = open_text_encoder(weights)
    rows = sorted(rows, key=lambda row: len(row.text))  # Less padding in a batch.
    with cache.writer() as add, progress(Path(weights.model).name, len(rows), "texts") as advance:
        for row, vectors in zip(rows, encoder.encode([row.text for row in rows]), strict=True):
            if vectors is None:
                raise LowshotError(
                    f"{weights.model} knows no word of '{row.text}' (class {row.label}). Reword "
                    "it, or use a model that reads parts of words, such as fasttext."
                )
            if (stored := as_row(vectors, np.zeros(len(vectors)), encoder.runtime)) is None:
                raise LowshotError(f"{weights.model} gave NaN or only zeros for '{row.text}'.")
            add(row, stored)
            advance(1)
    say(f"{weights.model}: encoded {len(rows)} texts.")
    return []


def _assemble(rows: list[Clip], weights: Weights, out: Path) -> None:
    cache = Cache(text_recipe(weights))
    cache.assemble(out, rows, lambda lacking: _encode(lacking, weights, cache))


def extract_text(clips: Sequence[Clip], weights: Weights, params: TextParams, out: Path) -> None:
    _assemble(text_rows(clips, params, weights), weights, out)


def class_meanings(
    clips: Sequence[Clip], weights: Weights, embed: Embed, out: Path
) -> dict[str, np.ndarray]:
    """A unit vector for each class: of its name, or of its clips' commonest tags."""
    tags: dict[str, Counter[str]] = defaultdict(Counter)
    for clip in clips:
        tags[clip.label].update(tags_of(clip.text) if embed == "tags" else ())
    if embed == "tags" and not any(tags.values()):
        raise LowshotError("`embed: tags` needs clips with text. Use `embed: names`.")
    texts = {c: ", ".join(t for t, _ in tags[c].most_common(_TAGS_A_CLASS)) for c in sorted(tags)}
    rows = [_text_row(text or readable(label), label) for label, text in texts.items()]
    _assemble(rows, weights, out)
    vectors = load_features(out).features[:, 0].astype(np.float32)
    return dict(zip(texts, vectors / np.linalg.norm(vectors, axis=1, keepdims=True), strict=True))


def write_no_text(out: Path) -> None:
    """DVC has no optional dependency, so an experiment without text depends on an empty file."""
    write_features(out, {"kind": "text"}, [], [])
