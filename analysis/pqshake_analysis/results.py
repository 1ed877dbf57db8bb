"""Reads a run's folder."""

import json
import math
import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from pqshake_analysis import schema
from pqshake_analysis.errors import InputError
from pqshake_analysis.store import sample_files
from pqshake_analysis.summary import summarise


class Results:
    """A run: its `samples`, and their `summary()`."""

    def __init__(self, folder: str | os.PathLike[str], _where: Sequence[str] = ()) -> None:
        self.folder = Path(folder)
        self._manifest = read_manifest(self.folder)
        self._cells = pd.DataFrame(self._manifest["cells"])
        for condition in _where:
            self._cells = _select(self._cells, condition)

    @cached_property
    def samples(self) -> pd.DataFrame:
        """A row for each sample, timeouts and failures among them."""
        return self._read().sort_values(["cell", "sample"], ignore_index=True)

    def summary(
        self, metric: str = schema.DEFAULT_METRIC, percentiles: Sequence[float] = ()
    ) -> pd.DataFrame:
        """A row for each cell, with p50, p95, p99 and any further `percentiles` of `metric`."""
        if metric not in schema.METRICS:
            raise InputError(f"`{metric}` is no metric. Use one of: {', '.join(schema.METRICS)}.")
        for percentile in percentiles:
            if not 0 < percentile < 100:
                raise InputError(f"The percentile {percentile:g} is not between 0 and 100.")
        needed = dict.fromkeys(["cell", "status", "retransmits", "disturbance_ms", metric])
        samples = self._stored(list(needed)).to_pandas(
            strings_to_categorical=True, self_destruct=True
        )
        statistics = summarise(
            samples,
            self._cells["cell"],
            metric,
            percentiles,
            is_sequential=self._manifest["sequential"],
        )
        statistics["sequential"] = self._manifest["sequential"]
        sizes = pd.DataFrame(self._manifest["sizes"]).convert_dtypes()
        return self._cells.merge(statistics, on="cell").merge(sizes, on="cell")

    def _read(self, columns: list[str] | None = None) -> pd.DataFrame:
        return _to_frame(pa.concat_tables(self._tables(columns)))

    def _blocks(self, columns: list[str] | None = None) -> Iterator[pd.DataFrame]:
        return map(_to_frame, self._tables(columns))

    def _stored(self, columns: list[str] | None = None) -> pa.Table:
        return pa.concat_tables(self._tables(columns or [*self._cells, *schema.MEASURED.names]))

    def _tables(self, columns: list[str] | None) -> Iterator[pa.Table]:
        columns = columns or [
            *self._cells,
            *(n for n in schema.MEASURED.names if n not in schema.FLIGHT_TIMES),
        ]
        files = sample_files(self.folder)
        if not files:
            fields = [*pa.Table.from_pylist(self._manifest["cells"]).schema, *schema.MEASURED]
            empty = pa.schema(fields).empty_table()
            yield empty.select(columns)
        for file in files:
            try:
                table = pq.ParquetFile(file).read(columns, use_threads=False)
            except (OSError, pa.ArrowException) as error:
                raise InputError(
                    f"{file} cannot be read ({error}). Restore it, or move it away and run the "
                    "experiment again to measure its samples anew."
                ) from None
            if len(self._cells) < len(self._manifest["cells"]):
                table = table.filter(table["cell"].to_pandas().isin(self._cells["cell"]).to_numpy())
            yield table


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / schema.MANIFEST
    try:
        manifest: dict[str, Any] = json.loads(path.read_bytes())
        version = manifest["format_version"]
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(
            f"{folder} holds no run: it has no {schema.MANIFEST}. "
            "Name the folder that `pqshake run` printed."
        ) from None
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is not a pqshake manifest ({error}). Restore it.") from None
    if version != schema.FORMAT_VERSION:
        raise InputError(
            f"{folder} is in format {version}, and this pqshake reads format "
            f"{schema.FORMAT_VERSION}. Upgrade pqshake."
        )
    return manifest


def _to_frame(table: pa.Table) -> pd.DataFrame:
    frame: pd.DataFrame = table.to_pandas()
    return frame


def _select(cells: pd.DataFrame, condition: str) -> pd.DataFrame:
    key, equals, wanted = (part.strip() for part in condition.partition("="))
    if not equals or key not in cells:
        raise InputError(
            f"--where {condition}: write KEY=VALUE, where KEY is one of {', '.join(cells.columns)}."
        )
    chosen = cells[[_matches(value, wanted) for value in cells[key]]]
    if chosen.empty:
        known = ", ".join(str(value) for value in cells[key].dropna().unique())
        raise InputError(f"--where {condition} matches no cell. {key} is one of: {known}.")
    return chosen


def _matches(value: object, wanted: str) -> bool:
    if str(value).lower() == wanted.lower():
        return True
    try:
        return isinstance(value, int | float) and math.isclose(value, float(wanted))
    except ValueError:
        return False
