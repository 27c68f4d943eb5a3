"""Training a token-wise head on batches of clips and their classes' texts."""

import numpy as np
import torch

from lowshot.heads.base import Lesson
from lowshot.heads.wti.interaction import symmetric_kl
from lowshot.heads.wti.matcher import Matcher, class_tokens
from lowshot.heads.wti.options import Interaction, WtiOptions
from lowshot.training.loop import descend, seeded, shuffled_batches, train, weights_of
from lowshot.training.params import Fitted


def fit(lesson: Lesson, options: WtiOptions, interaction: Interaction) -> Fitted:
    inputs, (rows, labels) = lesson.base.inputs, lesson.base.examples()
    assert inputs.wordings is not None
    with seeded(lesson.seed):
        model = Matcher(inputs, options, interaction)
    tokens, mask = class_tokens(inputs.wordings, whole_only=model.pools)
    optimizer = torch.optim.AdamW(
        model.parameters(), options.learning_rate, weight_decay=options.weight_decay, fused=True
    )
    rng, views = np.random.default_rng(lesson.seed), [inputs.aligned.values, *inputs.views]
    batches = shuffled_batches(len(rows), options.batch, options.epochs, rng)

    def step(number: int, _: float) -> dict[str, float]:
        batch = batches[number]
        picks = zip(rng.integers(len(views), size=len(batch)), rows[batch], strict=True)
        videos = model.videos(inputs, rows[batch], np.stack([views[v][row] for v, row in picks]))
        classes, of_clip = torch.from_numpy(labels[batch]).unique(return_inverse=True)
        scores = model(videos, model.text(tokens[classes], mask[classes])).index_select(1, of_clip)
        return descend(optimizer, {"kl": symmetric_kl(scores, of_clip, options.temperature)})

    def validate() -> float:
        return lesson.validation.accuracy(model.scorer(lesson.validation.inputs))

    steps = len(batches) // options.epochs
    return train(step, validate, lambda: weights_of(model), options.epochs, steps, lesson.advance)
