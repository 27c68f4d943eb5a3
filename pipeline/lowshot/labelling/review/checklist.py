"""The decisions of one review. Each is on the disk before it is acknowledged."""

import filecmp
from contextlib import suppress
from pathlib import Path

from lowshot.base.errors import LowshotError, some
from lowshot.base.hashes import stamp
from lowshot.base.sheets import column_name, find_header, parse_sheet, read_lines
from lowshot.datasets.annotations.columns import header_fit
from lowshot.labelling.decisions import COLUMNS, Decision, Place, read_decisions, write_decisions


def _same_footage(a: Place, b: Place) -> bool:
    """`--examples` refuses two copies of a video in two classes."""
    with suppress(OSError):
        return a == b or (a[1:] == b[1:] and filecmp.cmp(a[0], b[0], shallow=False))
    return False


class Checklist:
    def __init__(self, path: Path) -> None:
        self.path, self.decisions, self._stamp = path, list[Decision](), ""
        self._before: list[list[Decision]] = []
        self.refresh()

    def refresh(self) -> bool:
        """Take in edits that were made to the file meanwhile. Returns whether there were any."""
        if (now := stamp(self.path) if self.path.exists() else "") == self._stamp:
            return False
        decisions = read_decisions(self.path)
        if now and (header := find_header(lines := read_lines(self.path), header_fit)):
            titles = parse_sheet(self.path, lines, *header).titles
            if others := [title for title in titles if column_name(title) not in ("", *COLUMNS)]:
                raise LowshotError(
                    f"{self.path} has the columns {some(others)}, which saving a decision would "
                    "lose. Move them to another file."
                )
        self.decisions, self._stamp, self._before = decisions, now, []
        return True

    def _save(self, decisions: list[Decision]) -> None:
        write_decisions(self.path, decisions)
        self.decisions, self._stamp = decisions, stamp(self.path)

    def add(self, decision: Decision, instead_of: Place) -> None:
        """`instead_of` is the row's place before its borders were moved."""
        self.refresh()
        before = self.decisions
        kept = [
            earlier
            for earlier in before
            if earlier.place != instead_of and not _same_footage(earlier.place, decision.place)
        ]
        self._save([*kept, decision])
        self._before.append(before)

    def undo(self) -> Decision | None:
        """Returns the decision that was taken back. After a restart, that is the file's last."""
        self.refresh()
        if not self.decisions:
            return None
        last = self.decisions[-1]
        self._save(self._before[-1] if self._before else self.decisions[:-1])
        del self._before[-1:]
        return last
