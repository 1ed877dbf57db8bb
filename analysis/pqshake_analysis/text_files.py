"""Text as people's editors and spreadsheets save it."""

import codecs
from pathlib import Path

from pqshake_analysis.errors import InputError

_LARGEST_MB = 200
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def read(path: Path, largest_mb: int = _LARGEST_MB, errors: str = "strict") -> str:
    """With no byte-order mark, and each line ending in a line feed."""
    largest = largest_mb * 10**6
    try:
        with path.open("rb") as file:
            content = b"" if path.stat().st_size > largest else file.read(largest + 1)
            if len(content) > largest or path.stat().st_size > largest:
                raise InputError(
                    f"{path}: the file is over {largest_mb} MB. Split it, or check the name."
                )
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Name a file that you can read.") from None
    encoding = next(
        (name for mark, name in _MARKS.items() if content.startswith(mark)), "utf-8-sig"
    )
    try:
        text = content.decode(encoding, errors)
    except UnicodeDecodeError as error:
        line = content[: error.start].count(b"\n") + 1
        raise InputError(f"{path}:{line}: not text ({error.reason}). Save it as UTF-8.") from None
    if "\0" in text and errors == "strict":
        line = text[: text.index("\0")].count("\n") + 1
        raise InputError(f"{path}:{line}: not text (it has a null character). Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")
