"""The original experiments' result files, as a run."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from pqshake_analysis import schema
from pqshake_analysis.errors import InputError
from pqshake_analysis.importers import kemtls, pst
from pqshake_analysis.importers.reading import Imported
from pqshake_analysis.store import SampleWriter, write_manifest

_WARNING = (
    "Imported. The original programs dropped or retried their failures, shared one link among "
    "many clients, and drew loss for whole buffers."
)
_PERCENTILES_ONLY = (
    "Some cells have no samples, only their authors' interpolated percentiles, so no intervals."
)


def read(paths: Sequence[Path]) -> tuple[list[Imported], list[Path]]:
    """The cells, and the files in folders that were passed over."""
    cells: list[Imported] = []
    passed_over = []
    for path, is_named in _files(paths):
        reader = next((each for each in (kemtls, pst) if each.knows(path)), None)
        if reader:
            cells += reader.read(path)
        elif is_named:
            raise InputError(
                f"{path}: its name is not that of a result file, and the name has the settings. "
                "Keep names such as dilithium2_31p086ms.csv; docs/analysis.md lists them."
            )
        else:
            passed_over.append(path)
    if not cells:
        raise InputError(f"{paths[0]}: it has no result files. docs/analysis.md lists their names.")
    seen: dict[str, Imported] = {}
    for cell in cells:
        if (first := seen.setdefault(json.dumps(cell.columns), cell)) is not cell:
            raise InputError(
                f"{cell.place}: it repeats the cell of {first.place}. Import them apart."
            )
    return cells, passed_over


def store(cells: Sequence[Imported], folder: Path, name: str) -> None:
    columns = [{"cell": number, **cell.columns} for number, cell in enumerate(cells)]
    frames = {number: cell.samples for number, cell in enumerate(cells) if cell.samples is not None}
    marks = list(
        dict.fromkeys(
            n for frame in frames.values() for n in frame if n not in schema.MEASURED.names
        )
    )
    published = [
        {"cell": number, **cell.published} for number, cell in enumerate(cells) if cell.published
    ]
    manifest: dict[str, Any] = {
        "identity": "imported",
        "experiment": {
            "name": name,
            "samples": max(map(len, frames.values()), default=0),
            "precision": {},
            "algorithms": {},
        },
        "host": {"cpu": "unknown"},
        "kernel": "unknown",
        "libraries": {},
        "link": "imported",
        "sequential": False,
        **{key: [] for key in ("sure", "calibration", "invocations", "skipped")},
        "warnings": [_WARNING] + [_PERCENTILES_ONLY] * bool(published),
        "cells": columns,
        "messages": {},
        "sizes": [{"cell": number, **dict.fromkeys(schema.SIZES)} for number in range(len(cells))],
        "marks": marks,
        "published": published,
    }
    (folder / schema.SAMPLES).mkdir()
    writer, grid = SampleWriter(folder, columns), pa.Table.from_pylist(columns)
    fields = [*schema.MEASURED, *(pa.field(mark, pa.float64()) for mark in marks)]
    for number, frame in frames.items():
        frame = frame.assign(sample=range(len(frame)), block=0)
        table = grid.take([number] * len(frame))
        for field in fields:
            table = table.append_column(field, _column(frame, field))
        writer.append_table(table)
    write_manifest(folder, manifest)


def _column(frame: pd.DataFrame, field: pa.Field) -> pa.Array:
    if field.name not in frame:
        return pa.nulls(len(frame), field.type)
    return pa.array(frame[field.name], field.type, from_pandas=True)


def _files(paths: Sequence[Path]) -> Iterator[tuple[Path, bool]]:
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: there is no such file or folder. Check the name.")
        found = sorted(path.rglob("*.[cC][sS][vV]")) if path.is_dir() else [path]
        yield from ((file, file == path) for file in found)
