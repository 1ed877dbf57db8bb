"""What the importers share."""

import csv
import io
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from pqshake_analysis import text_files, views
from pqshake_analysis.errors import InputError

_NUMBER = re.compile(r"\+?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?", re.ASCII)
_UNKNOWN = (
    *("stack", "kex", "auth", "ca", "root", "intermediates", "cached", "client_auth", "client_ca"),
    *("response_bytes", *views.NETWORK_COLUMNS),
)


@dataclass(frozen=True)
class Imported:
    place: str
    columns: dict[str, Any]
    samples: pd.DataFrame | None = None
    # Columns of a summary, where there are no samples.
    published: Mapping[str, Any] | None = None


def columns(label: str, **known: object) -> dict[str, Any]:
    plain = {"protocol": "tls13", "resumption": "none", "link": "imported"}
    return {
        "label": label,
        **dict.fromkeys(_UNKNOWN),
        **plain,
        **dict.fromkeys(views.MARKS, False),
        **known,
    }


def rows(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Each line that has anything, with its place."""
    text = text_files.read(path)
    first = text.lstrip().partition("\n")[0]
    if "," not in first or ";" in first or "\t" in first:
        raise InputError(
            f"{path}:1: expected values with commas between them. If a spreadsheet has saved it "
            "with semicolons, tabs or decimal commas, import the original."
        )
    reader = csv.reader(io.StringIO(text), skipinitialspace=True, strict=True)
    try:
        for row in reader:
            if any(fields := [field.strip() for field in row]):
                yield f"{path}:{reader.line_num}", fields
    except csv.Error as error:
        raise InputError(f"{path}:{reader.line_num}: {error}. Restore the file.") from None


def records(path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """Under a header, whose case does not matter."""
    (place, header), *body = list(rows(path)) or [(f"{path}:1", [])]
    names = [name.lower() for name in header]
    while names and not names[-1]:
        names.pop()
    if len(set(names)) < len(names) or not body:
        raise InputError(
            f"{place}: {'a column is named twice' if body else 'it has no rows'}. Restore the file."
        )
    for place, row in body:
        if len(row) < len(names) or any(row[len(names) :]):
            raise InputError(
                f"{place}: it has {len(row)} values under {len(names)} names. Restore the file."
            )
        yield place, dict(zip(names, row, strict=False))


def number(text: str, place: str, highest: float = math.inf) -> float:
    if not _NUMBER.fullmatch(text) or not float(text) <= min(highest, 1e18):
        raise InputError(
            f"{place}: `{text[:40]}` is not a number that can stand here. Write plain figures, "
            "with a decimal point."
        )
    return float(text)
