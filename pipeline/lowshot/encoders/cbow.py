"""Training word2vec's CBOW with negative sampling (Mikolov et al. 2013).

It draws the same random numbers as gensim 4.4, and so gives the same vectors, to rounding. Caches
that version 0.1 filled with gensim stay valid.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator

import numpy as np

from lowshot.base.console import progress

Sentences = list[list[str]]

_DIM, _WINDOW, _NEGATIVES, _SEED = 128, 5, 5, 1
_FIRST_RATE, _LAST_RATE = 0.025, 0.0001
_COMMON_SHARE = 1e-3  # Words above about this share of the corpus are sometimes left out.
_BATCH_WORDS = 10_000  # The learning rate falls after each batch.
_WORDS_TO_SEE = 500_000  # A small corpus gets more passes.
# word2vec looks the sigmoid up in a table, and learns nothing from a score outside (-6, 6).
_SIGMOID = (1 / (1 + np.exp(6 - 12 * np.arange(1000) / 1000))).tolist()


def _random_numbers(state: int) -> Iterator[int]:
    """word2vec's linear congruential generator, 32 bits at a time."""
    while True:
        yield state >> 16
        state = (state * 25214903917 + 11) % 2**48


def _batches(sentences: Sentences) -> Iterator[tuple[float, Sentences]]:
    """Each with the share of the sentences that come before it."""
    start = words = 0
    for index, sentence in enumerate(sentences):
        if words + len(sentence) > _BATCH_WORDS:
            yield start / len(sentences), sentences[start:index]
            start, words = index, 0
        words += len(sentence)
    yield start / len(sentences), sentences[start:]


class _Model:
    def __init__(self, sentences: Sentences) -> None:
        counted = Counter(word for sentence in sentences for word in sentence)
        words, counts = list(counted), np.array(list(counted.values()))
        order = np.argsort(counts, kind="stable")[::-1]
        self.rows, counts = {words[i]: row for row, i in enumerate(order)}, counts[order]
        excess = counts / (_COMMON_SHARE * counts.sum())
        self.keep_below = (np.minimum((np.sqrt(excess) + 1) / excess, 1) * (2**32 - 1)).tolist()
        noise = np.cumsum(counts**0.75)
        self.noise = np.round(noise / noise[-1] * (2**31 - 1)).astype(int).tolist()
        uniform = np.random.default_rng(_SEED).random((len(words), _DIM), np.float32)
        self.vectors = (2 * uniform - 1) / _DIM
        self.outputs = np.zeros_like(self.vectors)
        self.random = np.random.RandomState(_SEED)

    def _predict(self, word: int, context: list[int], others: list[int], rate: float) -> None:
        """One gradient step toward telling the word from the others, given its context."""
        mean = self.vectors[context].sum(0) / max(len(context), 1)
        change = np.zeros_like(mean)
        for target in (word, *(other for other in others if other != word)):
            output = self.outputs[target]
            if abs(score := float(output @ mean)) < 6:
                step = rate * ((target == word) - _SIGMOID[int((score + 6) * 83)])
                change += step * output
                output += step * mean
        for row in context:
            self.vectors[row] += change

    def learn(self, batch: Sentences, rate: float) -> None:
        high, low = self.random.randint(0, 2**24, 2).tolist()
        numbers = _random_numbers(high << 24 | low)
        kept = [
            [row for word in sentence if next(numbers) <= self.keep_below[row := self.rows[word]]]
            for sentence in batch
        ]
        reaches = iter((_WINDOW - self.random.randint(0, _WINDOW, sum(map(len, kept)))).tolist())
        for rows in kept:
            for (at, word), reach in zip(enumerate(rows), reaches, strict=False):
                context = rows[max(at - reach, 0) : at] + rows[at + 1 : at + 1 + reach]
                draws = (next(numbers) % self.noise[-1] for _ in range(_NEGATIVES))
                self._predict(word, context, [bisect_left(self.noise, n) for n in draws], rate)


def train(sentences: Sentences, passes: int) -> dict[str, np.ndarray]:
    model = _Model(sentences)
    with progress("Training word vectors", passes * len(sentences), "sentences") as advance:
        for number in range(passes):
            for share, batch in _batches(sentences):
                done = (number + share) / passes
                model.learn(batch, _FIRST_RATE - (_FIRST_RATE - _LAST_RATE) * done)
                advance(len(batch))
    return dict(zip(model.rows, model.vectors, strict=True))


def train_vectors(sentences: Sentences) -> dict[str, np.ndarray]:
    if not (words := sum(map(len, sentences))):
        return {}
    return train(sentences, min(max(_WORDS_TO_SEE // words, 5), 200))
