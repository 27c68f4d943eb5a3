# /// script
# requires-python = ">=3.8,<3.11"
# dependencies = ["allennlp-models==2.10.1", "numpy<2", "setuptools<70"]
# ///
"""ELMo in allennlp's own environment: for each sentence, each layer's mean over its tokens."""

from __future__ import annotations

import json
import sys

import numpy as np
import torch
from allennlp.modules.elmo import _ElmoBiLm, batch_to_ids

BATCH = 32


def layer_means(model: _ElmoBiLm, sentences: list[list[str]]) -> list[np.ndarray]:
    # The LSTM carries its state from one batch to the next, so that a sentence's vector would
    # depend on the sentences before it.
    model._elmo_lstm.reset_states()
    layers = torch.stack(model(batch_to_ids(sentences))["activations"], 1).numpy()
    # The first and the last position are the marks of the sentence's start and end.
    return [layers[i, :, 1 : len(tokens) + 1].mean(1) for i, tokens in enumerate(sentences)]


def main(request_path: str, result_path: str) -> None:
    with open(request_path, encoding="utf-8") as file:
        request = json.load(file)
    model = _ElmoBiLm(request["options"], request["weights"]).eval()
    sentences = request["sentences"]
    means = []
    with torch.no_grad():
        for start in range(0, len(sentences), BATCH):
            means += layer_means(model, sentences[start : start + BATCH])
    np.savez(result_path, layers=np.stack(means))


if __name__ == "__main__":
    main(*sys.argv[1:])
