"""What each column of a list means, in its usual spellings, and the entry that a row gives."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from lowshot.base.console import say
from lowshot.base.errors import LowshotError, unknown
from lowshot.base.sheets import UNITS_S, Sheet, SheetRow, clean, column_name, parse_seconds

# For each role, the best of the columns that are present is used. Underscores do not count.
_SPELLINGS = {
    "path": "path recording filepath videopath mediafilename mediafilepath mediafile videofile "
    "videofilename filename file videoname video clippath clipname media clip",
    "label": "label behavior behaviour class classname action activity annotation event category",
    "group": "group sourcegroup subject subjectid participant participantid person personid "
    "patient patientid animal animalid individual actor",
    "text": "text",
    "split": "split",
}
_TIME_WORDS = {
    "start_s": "start begin beginning onset from tmin",
    "end_s": "end stop finish offset to until tmax",
    "duration_s": "duration dur length",
}
_NAMED = {
    word: (role, rank)
    for role, words in _SPELLINGS.items()
    for rank, word in enumerate(words.split())
}
_TIMED = {
    word: (role, rank)
    for role, words in _TIME_WORDS.items()
    for rank, word in enumerate(words.split())
}
_FILLERS = {"time", "timestamp", "timecode", "t", "in", "at", "of", "clip", "event", "segment"}
_FILLERS |= {"action", "annotation", "behavior", "behaviour", "bout", "span"}
_CLOCKS = ("", "ssmsec", "mmss", "mss", "minsec", "mmssms", "hhmmss", "hmmss", "hhmmssms", "hms")
_COLUMN_UNITS_S = UNITS_S | dict.fromkeys(_CLOCKS, 1.0) | {"hhmm": UNITS_S["h"]}
_FRAME_WORDS = {"frame", "frames", "fr", "f", "index", "idx", "pal", "ntsc", "smpte", "ff"}
# In `startTime`, `starttime` and `framestart`.
_WORD_BREAK = re.compile(
    r"(?<=[a-z])(?=[A-Z])|(?i:(?<=[a-z])(?=time|frame)|(?<=^time)(?!stamp|code)|(?<=^frame)(?!s\b))"
)
_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
    "": "",
}


@dataclass(frozen=True, slots=True)
class Entry:
    """One clip as a file describes it, before its video is looked for."""

    where: str  # "FILE, line N"
    path: str  # as it is written; empty if the file names no video
    label: str = ""
    start_s: float | None = None
    end_s: float | None = None
    group: str = ""
    text: str = ""
    split: str = ""


@dataclass(frozen=True)
class Meaning:
    role: str  # a key of _SPELLINGS or of _TIME_WORDS
    rank: tuple[int, ...]  # of two columns in one role, the lower is used
    unit_s: float | None = 1.0  # None for frame numbers


def meaning_of(title: str) -> Meaning | None:
    column = column_name(title)
    if named := _NAMED.get(column.replace("_", "")):
        return Meaning(named[0], (named[1],))
    words = column_name(_WORD_BREAK.sub(" ", title.strip().strip('"'))).split("_")
    if len(timed := [word for word in words if word in _TIMED]) != 1:
        return None
    role, rank = _TIMED[timed[0]]
    rest = [word for word in words if word not in _FILLERS and word != timed[0]]
    if _FRAME_WORDS.intersection(rest):
        return Meaning(role, (2, rank), None)
    unit_s = _COLUMN_UNITS_S.get("".join(rest))
    return Meaning(role, (column != role, rank, not rest), unit_s) if unit_s else None


def header_fit(titles: list[str]) -> int:
    """How much a line looks like a list's header: 0 unless it names videos or a span."""
    roles = {meaning.role for meaning in map(meaning_of, titles) if meaning}
    if "path" not in roles and len(roles & _TIME_WORDS.keys()) < 2:
        return 0
    if "path" in map(column_name, titles):
        return len(_SPELLINGS) + len(_TIME_WORDS) + len(roles)
    # A row with times is data, even if its tier is called "video".
    return len(roles) if sum(parse_seconds(t.strip()) is not None for t in titles) < 2 else 0


class Columns:
    """The column that has each role in one sheet."""

    def __init__(self, sheet: Sheet, roles: Collection[str] = (*_SPELLINGS, *_TIME_WORDS)) -> None:
        self.sheet, self._roles = sheet, roles
        self.of_role: dict[str, str] = {}
        self._unit_s: dict[str, float | None] = {}
        meanings = [(found, title) for title in sheet.titles if (found := meaning_of(title))]
        for meaning, title in sorted(meanings, key=lambda pair: pair[0].rank):
            if meaning.role in roles and meaning.role not in self.of_role:
                self.of_role[meaning.role] = column_name(title)
                self._unit_s[meaning.role] = meaning.unit_s
        if self._unit_s.get("duration_s") and self._unit_s.get("end_s", 1) is None:
            del self.of_role["end_s"]
        if "end_s" in self.of_role or "start_s" not in self.of_role:
            self.of_role.pop("duration_s", None)  # It may be the whole video's.
        timed = [role for role in self.of_role if role in _TIME_WORDS]
        if len(timed) == 1 and self.of_role[timed[0]] in ("from", "to", "until"):
            del self.of_role[timed[0]]  # Alone, these need not be times.
        for role, column in self.of_role.items():
            if self._unit_s[role] is None:
                raise LowshotError(
                    f"{sheet.path}: the column '{sheet.title(column)}' counts frames, but a span "
                    "must be in seconds. Divide the frame numbers by the video's frame rate, and "
                    "name the columns start_s and end_s."
                )

    def report(self, also_used: Collection[str] = (), *, misspellings: bool = True) -> None:
        """Say how other spellings are read, and which columns are not used."""
        known = [role for role in self._roles if role != "duration_s"]
        absent = [role for role in known if role not in self.of_role]
        if "duration_s" in self.of_role:
            absent.remove("end_s")
        self.sheet.check_columns({*self.of_role.values(), *also_used}, absent * misspellings)
        if renamed := [
            f"'{self.sheet.title(column)}' as {role}"
            for role, column in self.of_role.items()
            if column != role and column not in also_used
        ]:
            say(f"{self.sheet.path}: reading {', '.join(renamed)}.")
        if self.of_role.get("group", "group") != "group":
            self._warn_of_subjects_in_one_video()

    def _warn_of_subjects_in_one_video(self) -> None:
        pairs = {(self.cell(row, "path"), self.words(row, "group")) for row in self.sheet.rows}
        groups_in = Counter(path for path, group in pairs if group)
        if mixed := sum(count > 1 for count in groups_in.values()):
            title = self.sheet.title(self.of_role["group"])
            say(
                f"Warning: {mixed} videos have more than one '{title}', so spans of one video may "
                "be both examples and tests. To keep each video on one side, remove that column."
            )

    def cell(self, row: SheetRow, role: str) -> str:
        return row[self.of_role[role]] if role in self.of_role else ""

    def words(self, row: SheetRow, role: str) -> str:
        """A no-break space looks like a space, and must not make another class."""
        return clean(self.cell(row, role)).replace("\N{NO-BREAK SPACE}", " ")

    def _seconds(self, row: SheetRow, role: str) -> float | None:
        if role not in self.of_role:
            return None
        return row.seconds(self.of_role[role], self._unit_s[role] or 1.0)

    def span(
        self, row: SheetRow, *, half_allowed: bool = False
    ) -> tuple[float | None, float | None]:
        """Without an end, the span goes to the end of the video."""
        start_s = self._seconds(row, "start_s")
        to_the_end = self.cell(row, "end_s").lower() in ("end", "inf")
        end_s = None if to_the_end else self._seconds(row, "end_s")
        if (duration_s := self._seconds(row, "duration_s")) is not None:
            end_s = round((start_s or 0) + duration_s, 6)
        has_start, has_end = start_s is not None, end_s is not None or to_the_end
        if has_start != has_end and not half_allowed:
            raise self._half_a_span(row, has_start)
        return start_s, end_s

    def _half_a_span(self, row: SheetRow, has_start: bool) -> LowshotError:
        given, lacking = ("start", "end") if has_start else ("end", "start")
        roles = ("end_s", "duration_s") if has_start else ("start_s",)
        column = next(filter(None, map(self.of_role.get, roles)), "")
        cause = f"'{self.sheet.title(column)}' is empty" if column else f"no column is {lacking}_s"
        word = "the word `end`" if has_start else "0"
        return row.fault(
            f"this is half a span: it has its {given}, but {cause}. Give both start_s and end_s, "
            f"with {word} for the {lacking} of the video, or neither for the whole video."
        )

    def entry(self, row: SheetRow, *, half_allowed: bool = False) -> Entry:
        if (split := _SPLITS.get(self.cell(row, "split").lower())) is None:
            raise row.fault(unknown("split", self.cell(row, "split"), ("train", "val", "test")))
        label, group, text = (self.words(row, role) for role in ("label", "group", "text"))
        start_s, end_s = self.span(row, half_allowed=half_allowed)
        return Entry(row.where, self.cell(row, "path"), label, start_s, end_s, group, text, split)
