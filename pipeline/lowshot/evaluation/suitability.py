"""The one place that decides whether a head can take a task.

It reads recipes and not features, so a workspace can ask before any encoder has run.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from lowshot.base.errors import LowshotError, some
from lowshot.datasets.names import same_name
from lowshot.heads.base import Head, Protocol

Recipes = Mapping[str, Mapping[str, Any]]  # by stream; `dim` is there once it is known


def aligned_stream(recipes: Recipes, text: Mapping[str, Any] | None) -> str | None:
    """The first stream of the text's own model. Where no model is known, the width must do."""
    for name, recipe in recipes.items() if text is not None else ():
        assert text is not None
        same = all(recipe[k] == text[k] for k in ("revision", "dim") if k in recipe and k in text)
        if same and recipe.get("kind", "visual") == "visual":
            return name
    return None


def shots_taken[S](head: Head, protocol: Protocol, shots: Sequence[S]) -> list[S]:
    """With all classes at once, a head that trains takes examples by training on them."""
    takes_examples = head.scope.reads_support or (head.trains and protocol == "classes")
    return [shot for shot in shots if (takes_examples if shot else head.zero_shot)]


def _model(recipe: Mapping[str, Any]) -> str:
    revision = recipe.get("revision", "")
    name = revision if revision.startswith("finetune.") else recipe.get("model", "the features")
    return f"{name} ({recipe['dim']} values)" if "dim" in recipe else name


def check_suitable(
    method: str,
    head: Head,
    protocol: Protocol,
    shots: Sequence[object],
    recipes: Recipes,
    text: Mapping[str, Any] | None,
    *,
    can_train: bool = True,
) -> None:
    """Raise an error that says why `head`, which the user calls `method`, takes none of `shots`."""
    scope, kinds = head.scope, [recipe.get("kind", "visual") for recipe in recipes.values()]
    if protocol not in scope.protocols:
        raise LowshotError(
            f"{method} learns from examples of the classes that it is tested on, so it cannot take "
            "episodes of unseen classes. Use the section `classifiers`, or lowshot.Classifier."
            if protocol == "episodes"
            else f"{method} trains on base classes and is tested on other classes. Use the section "
            "`experiments`, or `evaluate` with base classes."
        )
    if head.trains and not can_train:
        raise LowshotError(
            f"{method} trains on base classes. Name some with --base-classes (base_classes= in "
            "Python), or run it under `dvc repro`."
        )
    if not shots_taken(head, protocol, shots):
        raise LowshotError(
            f"{method} reads no examples here, so it needs the shot 0, but has {list(shots)}."
            if any(shots)
            else f"{method} needs examples, so it needs a shot above 0. `text` needs none."
        )
    if not set(kinds) & set(scope.kinds) or (len(kinds) > 1 and not scope.several_streams):
        one = "" if scope.several_streams else "one stream of "
        raise LowshotError(
            f"{method} reads {one}{' or '.join(scope.kinds)} features, but "
            f"{' and '.join(recipes)} holds {' and '.join(kinds)} ones."
        )
    if head.text != "none" and text is None and (scope.needs_text or not all(shots)):
        raise LowshotError(
            f"{method} needs text. Name an entry of the text section in params.yaml, or elsewhere "
            "the features' encoder (--text-encoder, text_encoder=) or class_text=."
        )
    if head.text == "aligned" and text is not None and not aligned_stream(recipes, text):
        models = " and ".join(_model(recipe) for recipe in (*recipes.values(), text))
        raise LowshotError(
            f"{method} compares frames with text, but {models} share no space. Use one model for "
            "both, such as siglip2."
        )


def refuse_seen(trained_on: Sequence[str], classes: Sequence[str], test: str) -> None:
    known = set(map(same_name, trained_on))
    if seen := [name for name in classes if same_name(name) in known]:
        raise LowshotError(
            f"the encoder was fine-tuned on the classes {some(seen)}, so {test} on them would be "
            "no fair test. Use a frozen encoder, or one tuned on other classes."
        )
