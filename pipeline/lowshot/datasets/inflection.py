"""Class names in the form that a caption needs: "brush_hair" becomes "brushing hair".

LemmInflect's dictionary gives each word's parts of speech and its -ing form. It does not say which
use of a word is the usual one, and "dog" and "fire" are verbs in it just as "fall" is. So a word
that may also be a noun or an adjective counts as a verb only if action_words.json lists it, or if
an article follows it. In doubt, a name is left as it is.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from lowshot.base.errors import LowshotError
from lowshot.base.files import cache_root, read_json, write_json
from lowshot.base.hashes import hash_value
from lowshot.datasets.names import readable

# Word -> Penn Treebank tag -> spellings. A word that the dictionary lacks has no tags.
Dictionary = dict[str, dict[str, list[str]]]

_ARTICLES = {"a", "an", "the", "his", "her", "their", "something", "someone"}
_PARTICLES = {"up", "down", "out", "off", "over", "away", "around"}
_PREPOSITIONS = {"at", "from", "in", "into", "on", "onto", "through", "to", "with"}
_CONJUNCTIONS = {"and", "or", "then"}
_SMALL_WORDS = _ARTICLES | _PARTICLES | _PREPOSITIONS | _CONJUNCTIONS | {"not"}
_WITH_PARTICLE = re.compile(rf"([a-z]{{3,}})({'|'.join(sorted(_PARTICLES))})")


@cache
def _listed(kind: str) -> frozenset[str]:
    return frozenset(read_json(Path(__file__).with_name("action_words.json"))[kind])


def _look_up(words: Iterable[str]) -> Dictionary:
    """The entries are kept in the cache, so that a repeated run does not load the dictionary."""
    wanted = sorted(set(words))
    memo = cache_root() / "words" / f"{hash_value(wanted)[:32]}.json"
    with suppress(OSError, LowshotError):
        return read_json(memo)
    from lemminflect import getAllInflections

    entries = {word: getAllInflections(word) for word in wanted}
    with suppress(OSError):  # A shared cache may be read-only for this user.
        write_json(memo, entries)
    return entries


def _words(name: str) -> list[str]:
    """Hyphens part words, and a name such as "standup" or "falldown" is two words."""
    joined = _WITH_PARTICLE.fullmatch(text := readable(name))
    if joined and joined[1] in _listed("verbs"):
        return list(joined.groups())
    return text.replace("-", " ").split()


def _singular(word: str) -> str:
    """The dictionary lists "stair" and not "stairs"."""
    return word.removesuffix("s") if len(word) > 3 else word


def _is_verb(word: str, following: str, dictionary: Dictionary) -> bool:
    tags = dictionary[word]
    if "VBG" not in tags:
        return False
    if word in _listed("verbs") or following in _ARTICLES or not tags.keys() & {"NN", "JJ", "RB"}:
        return True
    # "hammer" and "ski down" are actions, but "hammer throw" and "ski jump" are nouns.
    no_noun_follows = not following.isalpha() or following in _SMALL_WORDS
    return no_noun_follows and word in _listed("verbs_that_also_start_nouns")


def _starts_with_verb(words: list[str], dictionary: Dictionary) -> bool:
    first, second = [*words, ""][:2]
    if not _is_verb(first, second, dictionary):
        return False
    phrase = " ".join(words)
    if any(re.match(rf"{noun}s?\b", phrase) for noun in _listed("nouns")):
        return False
    if _singular(second) in _listed("noun_endings"):  # "smoke alarm"
        return False
    if second.endswith("ing") and second not in _ARTICLES:  # "drop kicking"
        return False
    spelt = [word for word in words if word.isalpha()]
    english = [w for w in spelt if w in _SMALL_WORDS or dictionary[w] or dictionary[_singular(w)]]
    return phrase.isascii() and 2 * len(english) >= len(spelt)


def _inflected(name: str, dictionary: Dictionary) -> str:
    words = _words(name)
    # The verb may come after a number, as in "03_fall" or "A12 drink water", or after "not".
    start = next((at for at, word in enumerate(words) if word.isalpha() and word != "not"), None)
    if start is None or not _starts_with_verb(words[start:], dictionary):
        return readable(name)
    verbs = [start] + [
        at
        for at in range(start + 1, len(words))
        if words[at - 1] in _CONJUNCTIONS and _starts_with_verb(words[at:], dictionary)
    ]
    return " ".join(dictionary[w]["VBG"][0] if at in verbs else w for at, w in enumerate(words))


def ing_forms(names: Iterable[str]) -> dict[str, str]:
    """Each name as readable words, with its leading verb, if it has one, in the -ing form."""
    names = list(names)
    words = [word for name in names for word in _words(name)]
    dictionary = _look_up([*words, *map(_singular, words)])
    return {name: _inflected(name, dictionary) for name in names}
