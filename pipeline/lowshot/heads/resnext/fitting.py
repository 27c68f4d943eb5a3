"""Training the recogniser, alone or beside a network for sentences: Eq. 4 to 7."""

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from lowshot.base.errors import LowshotError
from lowshot.heads.base import Lesson
from lowshot.heads.resnext.networks import Recogniser, backbone
from lowshot.heads.resnext.options import ResNextOptions
from lowshot.training.loop import descend, seeded, shuffled_batches, train, weights_of
from lowshot.training.params import Fitted

_FINAL_RATE = 0.02  # of the first; the decay is exponential
_FEWEST_STEPS = 3  # an epoch: with a few clips, one step an epoch would learn next to nothing


def deep_coral(source: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    """Sun and Saenko 2016: the squared Frobenius distance of the covariances, over 4 d^2."""
    return (source.T.cov() - target.T.cov()).square().sum() / (4 * source.shape[1] ** 2)


def fit(lesson: Lesson, options: ResNextOptions) -> Fitted:
    inputs, (rows, labels) = lesson.base.inputs, lesson.base.examples()
    if len(rows) < 2:
        raise LowshotError("fewer than 2 of the training clips have a pose.")
    rng, text_rng = (np.random.default_rng([lesson.seed, stream]) for stream in (0, 1))
    passes = -(-_FEWEST_STEPS // -(-len(rows) // options.batch))
    batches = shuffled_batches(len(rows), options.batch, passes * options.epochs, rng)
    wordings = inputs.wordings if options.transfer != "none" else None
    with seeded(lesson.seed):  # The same start with and without transfer.
        model = Recogniser(inputs, lesson.base.episodes.classes.shape[1], options)
        networks = torch.nn.ModuleList([model])
        if wordings:
            # Words run down an image one pixel wide, with their vectors as its channels.
            words = wordings.tokens[:, min(1, wordings.tokens.shape[1] - 1) :]
            sentences = torch.from_numpy(words).float().mT[..., None]
            shuffled = options.transfer == "shuffled"
            topics = torch.from_numpy(
                text_rng.permutation(wordings.label) if shuffled else wordings.label
            )
            networks.append(backbone(sentences.shape[1:], options))
    optimizer = torch.optim.SGD(
        networks.parameters(),
        options.learning_rate,
        0.9,
        weight_decay=options.weight_decay,
        nesterov=True,
        fused=True,
    )

    def step(number: int, progress: float) -> dict[str, float]:
        networks.train()
        optimizer.param_groups[0]["lr"] = options.learning_rate * _FINAL_RATE ** (
            number / len(batches)
        )
        batch = batches[number]
        poses = model.features(inputs.visual[rows[batch]])
        loss = cross_entropy(model.classifier(poses), torch.from_numpy(labels[batch]))
        if not wordings:
            return descend(optimizer, {"pose": loss})
        picks = text_rng.choice(len(topics), min(options.batch, len(topics)), replace=False)
        texts = networks[1](sentences[picks]).mean((2, 3))
        k = options.k + (1 - options.k) * progress
        terms = {"text": cross_entropy(model.classifier(texts), topics[picks]), "pose": k * loss}
        if len(batch) > 1:
            terms["coral"] = k * options.coral * deep_coral(texts, poses)
        return descend(optimizer, terms)

    def validate() -> float:
        return lesson.validation.accuracy(model.scorer(lesson.validation.inputs))

    steps = len(batches) // options.epochs
    return train(step, validate, lambda: weights_of(model), options.epochs, steps, lesson.advance)
