"""Opening an HDF5 file, and telling one that is damaged from one that cannot be read just now."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py

from lowshot.base.errors import LowshotError, first_line

# These come from nonsense in the file, such as an address beyond any disk.
_CONTENT_ERRORS = (0, errno.EINVAL, errno.EOVERFLOW, errno.EFBIG)


class FileError(LowshotError):
    def __init__(self, path: Path, problem: str) -> None:
        super().__init__(f"{path} {problem}.")
        self.path = path


class DamagedFileError(FileError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, f"is damaged, or is no lowshot feature file: {cause}")


class UnreadableFileError(FileError):
    """The system refused, as for lack of permission or a lost network. The file may be sound."""

    def __init__(self, path: Path, number: int) -> None:
        super().__init__(path, f"cannot be read ({os.strerror(number)})")
        self.is_gone = number == errno.ENOENT


@contextmanager
def opened(path: Path) -> Iterator[h5py.File]:
    try:
        # Files are never changed in place, and locks fail on some network folders.
        with h5py.File(path, "r", locking=False) as file:
            yield file
    except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
        # Under other exceptions than OSError, HDF5 gives the system's error only in its text.
        quoted = re.search(r"errno = (\d+)", str(error))
        number = getattr(error, "errno", None) or (int(quoted[1]) if quoted else 0)
        if number == errno.EISDIR:
            raise DamagedFileError(path, "it is a folder") from None
        if number not in _CONTENT_ERRORS:
            raise UnreadableFileError(path, number) from None
        raise DamagedFileError(path, first_line(error)) from None
