"""Class texts outside a workspace, by the text tower of the model that made the features."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lowshot.base.errors import LowshotError
from lowshot.encoders.recipe import model_of, text_recipe
from lowshot.encoders.weights import check_has_text, resolve
from lowshot.evaluation.sources import Source
from lowshot.evaluation.texts import Texts, texts_of_vectors
from lowshot.heads.base import Head


def texts_for(
    head: Head,
    classes: Sequence[str],
    sources: Mapping[str, Source],
    class_text: Mapping[Any, Any] | None,
    encoder: str | Path | None,
    descriptions: str | Path | None,
) -> Texts | None:
    """None if the head reads no text, or if nothing says where text should come from."""
    if head.text == "none":
        if descriptions or encoder:
            raise LowshotError("this method reads no text, so it has no use for any. Try fusion.")
        return None
    if class_text is not None:
        if descriptions or encoder:
            raise LowshotError("give class_text, or a text encoder and descriptions, not both.")
        return texts_of_vectors(class_text)
    visual = (s.recipe for s in sources.values() if s.recipe.get("kind", "visual") == "visual")
    models = [model for recipe in visual if "family" in recipe and (model := model_of(recipe))]
    # The model of the features may have no text tower, which is an error that names it.
    model = resolve(str(encoder), "text") if encoder else None
    model = model or min(models, key=lambda found: found.family != "joint", default=None)
    if model is None and descriptions:
        raise LowshotError("descriptions need a text encoder: --text-encoder, or text_encoder=.")
    if model is None:
        return None
    if head.text == "aligned" or not encoder:
        check_has_text(model)

    from lowshot.extraction.params import TextParams
    from lowshot.extraction.text import class_texts

    params = TextParams(model=model.model, descriptions=str(descriptions) if descriptions else None)
    found = class_texts(classes, model, params)
    return Texts(text_recipe(model), {name: (t.tokens, t.mask) for name, t in found.items()})
