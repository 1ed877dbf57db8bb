"""The files of Paquin, Stebila and Tamvada: samples, percentiles, and ApacheBench's tables."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from pqshake_analysis import text_files
from pqshake_analysis.errors import InputError
from pqshake_analysis.importers.reading import Imported, columns, number
from pqshake_analysis.text_files import records, rows

_EMULATED = re.compile(r"(.+)_(\d+)p(\d+)ms\.csv", re.IGNORECASE)
_INTERNET = re.compile(r"ab-(?:kex|sig)-L1-(.+)-([^-]+)-index(1k|10k|100k|1M)\.html\.csv")
_PAGE_BYTES = {"1k": 10**3, "10k": 10**4, "100k": 10**5, "1M": 10**6}
_EXCHANGES = ("p256", "p384", "p521", "prime256", "secp", "x25519")
_FIRST_RUN = {"min": "min", "25pct": "p25", "median": "p50", "95pct": "p95", "max": "max"}


def knows(path: Path) -> bool:
    return bool(_EMULATED.fullmatch(path.name) or _INTERNET.fullmatch(path.name))


def read(path: Path) -> Iterator[Imported]:
    if internet := _INTERNET.fullmatch(path.name):
        yield _apache_bench(path, *internet.groups())
        return
    named = _EMULATED.fullmatch(path.name)
    assert named
    name, rtt_ms = named[1], float(f"{named[2]}.{named[3]}")
    role = "kex" if path.parent.name == "kex" or name.lower().startswith(_EXCHANGES) else "auth"

    def cell(loss: str, place: str) -> dict[str, Any]:
        network = {"rtt_ms": rtt_ms, "loss_pct": number(loss, place, 100), "loss_unit": "buffer"}
        return columns(name, **{role: name}, **network)

    lines = rows(path)
    if "pktloss" not in map(str.lower, lines[0][1]):
        for place, (loss, *times) in lines:
            if not times:
                raise InputError(f"{place}: it has a loss rate and no samples. Remove the line.")
            samples = pd.DataFrame(
                {"handshake_ms": [number(time, place) for time in times], "status": "ok"}
            )
            yield Imported(place, cell(loss, place), samples)
        return
    for place, record in records(path):
        loss = record.pop("pktloss")
        record.pop("kex_alg", None)
        figures = {_statistic(key, path): number(text, place) for key, text in record.items()}
        yield Imported(place, cell(loss, place), published={"metric": "handshake_ms", **figures})


def _statistic(column: str, path: Path) -> str:
    # The digits are a fraction without its point: percent05 is the median.
    if fraction := re.fullmatch(r"percent0(\d+)", column):
        return f"p{100 * float('0.' + fraction[1]):g}"
    if column not in _FIRST_RUN:
        raise InputError(f"{path}:1: the column `{column}` is not known. Restore the file.")
    return _FIRST_RUN[column]


def _apache_bench(path: Path, kex: str, auth: str, page: str) -> Imported:
    figures: dict[str, Any] = {"metric": "response_ms"}
    for place, record in records(path):
        if list(record) != ["percentage served", "time in ms"]:
            raise InputError(f"{path}:1: these are not ApacheBench's columns. Restore the file.")
        share, time = (
            number(record["percentage served"], place, 100),
            number(record["time in ms"], place),
        )
        figures[{0: "min", 100: "max"}.get(int(share), f"p{share:g}")] = time
    figures["n"] = _find(path.with_suffix(".txt"), r"Complete requests:\s*(\d+)")
    network = {
        "rtt_ms": _find(path.with_name("ping.txt"), r"= [\d.]+/(\d+\.?\d*)/"),
        "profile": path.absolute().parent.name,
    }
    label = f"{kex} / {auth} / response {_PAGE_BYTES[page]}B"
    cell = columns(label, kex=kex, auth=auth, response_bytes=_PAGE_BYTES[page], **network)
    return Imported(str(path), cell, published=figures)


def _find(path: Path, pattern: str) -> float | None:
    found = path.is_file() and re.search(pattern, text_files.read(path, errors="replace"))
    return float(found[1]) if found else None
