"""ELMo (Peters et al. 2018): a text is the mean over its tokens and over the three layers."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from lowshot.base.console import say
from lowshot.base.threads import batched
from lowshot.base.workers import run_worker
from lowshot.encoders.encoded import Encoded

_TOKEN = re.compile(r"\w+(?:[-']\w+)*|\S")
_TEXTS_A_RUN = 2048  # Starting the worker takes seconds; a kill loses one run.


class Elmo:
    runtime = "allennlp"

    def __init__(self, options: Path, weights: Path) -> None:
        self.files = {"options": str(options.absolute()), "weights": str(weights.absolute())}

    def layers(self, sentences: list[list[str]]) -> np.ndarray:
        """(sentences, 3, dim)"""
        worker = Path(__file__).with_name("elmo_worker.py")
        return run_worker(worker, {**self.files, "sentences": sentences}, "LOWSHOT_ELMO_PYTHON")[
            "layers"
        ]

    def encode(self, texts: Sequence[str]) -> Iterator[Encoded]:
        say("Running ELMo in its own environment. The first time, that installs allennlp.")
        for batch in batched(texts, _TEXTS_A_RUN):
            layers = self.layers([_TOKEN.findall(text) for text in batch])
            yield from map(Encoded, layers.mean(1, keepdims=True))
