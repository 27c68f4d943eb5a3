"""Class names and tags as words that a text encoder can read."""

import re
import unicodedata

_WORD_BREAK = re.compile(r"(?<=[^\W\dA-Z_])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|[_\s]+")


def readable(name: str) -> str:
    """`ApplyEyeMakeup` -> "apply eye makeup", `kick_ball` -> "kick ball"."""
    return " ".join(_WORD_BREAK.sub(" ", name).lower().split())


def same_name(name: str) -> str:
    """Equal for the spellings of one class in two datasets or files."""
    return readable(unicodedata.normalize("NFKC", name)).replace(" ", "").rstrip(".")


def tags_of(text: str) -> list[str]:
    """A clip's text is a sentence, or tags parted by "|"."""
    parts = (" ".join(part.replace("_", " ").split()) for part in text.split("|"))
    return [part for part in parts if part]


def without_name(tags: list[str], label: str) -> list[str]:
    """The tags less the class's name, wherever it stands in them."""
    words = r"[\s-]*".join(re.escape(word) for word in readable(label).split())
    name = re.compile(rf"(?<!\w){words}(?!\w)", re.IGNORECASE)
    return tags_of("|".join(name.sub(" ", tag) for tag in tags))
