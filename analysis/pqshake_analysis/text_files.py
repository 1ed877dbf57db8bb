"""Text as people's editors and spreadsheets save it."""

import codecs
import csv
import io
from collections.abc import Iterator
from itertools import zip_longest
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


def rows(path: Path) -> list[tuple[str, list[str]]]:
    """Each line of a CSV file that has anything, with its place, less empty values at its end."""
    text = read(path)
    first = text.lstrip().partition("\n")[0]
    separator = next((each for each in ";\t" if each in first), ",")
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    found = []
    try:
        for row in reader:
            values = [value.strip() for value in row]
            while values and not values[-1]:
                values.pop()
            found += [(f"{path}:{reader.line_num}", values)] * bool(values)
    except csv.Error as error:
        raise InputError(f"{path}:{reader.line_num}: {error}. Restore the file.") from None
    if not found:
        raise InputError(f"{path}:1: the file is empty. Restore it.")
    if len(found[0][1]) < 2:
        raise InputError(
            f"{found[0][0]}: it is no row of a table. Remove any title or note above the table."
        )
    return found


def records(path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """Under a header, whose case does not matter."""
    (place, header), *body = rows(path)
    names = [name.lower() for name in header]
    if len(set(names)) < len(names) or not body:
        raise InputError(
            f"{place}: {'a column is named twice' if body else 'it has no rows'}. Restore the file."
        )
    for place, row in body:
        if len(row) > len(names):
            raise InputError(
                f"{place}: it has {len(row)} values under {len(names)} names. Restore the file."
            )
        yield place, dict(zip_longest(names, row, fillvalue=""))
