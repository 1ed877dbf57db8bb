"""Writes a run's folder. A file appears whole or not at all, and samples are never rewritten."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pqshake_analysis import schema


def write_atomically(path: Path, write: Callable[[Path], object]) -> None:
    """The file takes its folder's owner, so a run under sudo leaves the caller's files theirs."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        write(draft)
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            folder = path.parent.stat()
            os.chown(draft, folder.st_uid, folder.st_gid)
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def write_text(path: Path, text: str) -> None:
    write_atomically(path, lambda draft: draft.write_text(text, encoding="utf-8"))


def write_manifest(folder: Path, manifest: Mapping[str, Any]) -> None:
    stored = {"format_version": schema.FORMAT_VERSION, **manifest}
    write_text(folder / schema.MANIFEST, json.dumps(stored, indent=1, allow_nan=False) + "\n")


def sample_files(folder: Path) -> list[Path]:
    return sorted((folder / schema.SAMPLES).glob("[!.]*.parquet"))


class SampleWriter:
    def __init__(self, folder: Path, cells: Sequence[Mapping[str, Any]]) -> None:
        self._folder = folder / schema.SAMPLES
        self._cells = pa.Table.from_pylist(cells)
        self._number = len(sample_files(folder))

    def append(self, rows: Sequence[Mapping[str, Any]]) -> None:
        table = self._cells.take([row["cell"] for row in rows])
        measured = pa.Table.from_pylist(rows, schema=schema.MEASURED)
        for field, column in zip(schema.MEASURED, measured.columns, strict=True):
            table = table.append_column(field, column)
        self.append_table(table)

    def append_table(self, table: pa.Table) -> None:
        while (path := self._folder / f"{self._number:06}.parquet").exists():
            self._number += 1
        write_atomically(path, lambda draft: pq.write_table(table, draft, compression="zstd"))
