"""Reads a run's folder."""

import copy
import json
import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from pqshake_analysis import schema
from pqshake_analysis.errors import InputError
from pqshake_analysis.selection import select
from pqshake_analysis.store import sample_files
from pqshake_analysis.summary import summarise, with_published

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Results:
    """A run: its `samples`, and their `summary()`."""

    def __init__(self, folder: str | os.PathLike[str], _where: Sequence[str] = ()) -> None:
        self.folder = Path(folder)
        self._manifest = read_manifest(self.folder)
        # Where they are not known, as on a real path, they are still numbers.
        numbers = dict.fromkeys(["rtt_ms", "loss_pct"], float)
        self._all_cells = pd.DataFrame(self._manifest["cells"]).astype(numbers)
        self._cells = select(self._all_cells, _where)
        # The marks of an imported run, beyond those that have a column of ours.
        self._marks: list[str] = self._manifest.get("marks", [])

    @cached_property
    def samples(self) -> pd.DataFrame:
        """A row for each sample, timeouts and failures among them."""
        return self._read().sort_values(["cell", "sample"], ignore_index=True)

    def summary(
        self, metric: str = schema.DEFAULT_METRIC, percentiles: Sequence[float] = ()
    ) -> pd.DataFrame:
        """A row for each cell, with p50, p95, p99 and any further `percentiles` of `metric`."""
        if metric not in (*schema.METRICS, *self._marks):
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
        statistics = with_published(statistics, self._manifest.get("published", []), metric)
        statistics["sequential"] = self._manifest["sequential"]
        sizes = pd.DataFrame(self._manifest["sizes"]).convert_dtypes()
        return self._cells.merge(statistics, on="cell").merge(sizes, on="cell")

    def where(self, **values: object) -> "Results":
        """The cells that have these values, as in `where(rtt_ms=31)`."""
        return self._with(select(self._cells, (f"{key}={value}" for key, value in values.items())))

    # These import their modules late, since those build on this one.
    def compare(
        self,
        other: "Results | None" = None,
        metric: str = schema.DEFAULT_METRIC,
        percentiles: Sequence[float] = (50, 95),
    ) -> pd.DataFrame:
        """A row for each cell and percentile, against the baseline or the same cell of `other`."""
        from pqshake_analysis.comparison import compare

        return compare(self, other, metric, percentiles)

    def explain(self) -> pd.DataFrame:
        """A row for each cell, with the parts of its median and its bytes to spare."""
        from pqshake_analysis.explanation import explain

        return explain(self)

    def plot(
        self,
        kind: str = "percentile",
        *,
        x: str | None = None,
        y: str | None = None,
        metric: str = schema.DEFAULT_METRIC,
        percentiles: Sequence[float] = (),
    ) -> "Figure":
        """`kind` is percentile, cdf, heatmap or bytes."""
        from pqshake_analysis.plots import plot

        return plot(self, kind, x, y, metric, percentiles)

    def claims(self) -> pd.DataFrame:
        """Of the paper that this run repeats, each with its verdict."""
        from pqshake_analysis.papers import beside_its_paper

        return beside_its_paper(self).verdicts()

    def exhibits(self) -> dict[str, "Figure | pd.DataFrame"]:
        """That paper's figures and tables, from this run, by their titles."""
        from pqshake_analysis.papers import beside_its_paper

        return {exhibit.title: exhibit.content for exhibit in beside_its_paper(self).exhibits}

    def _with(self, cells: pd.DataFrame) -> "Results":
        narrowed = copy.copy(self)
        narrowed.__dict__.pop("samples", None)
        narrowed._cells = cells
        return narrowed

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
            *self._marks,
        ]
        files = sample_files(self.folder)
        fields = pa.schema(
            [*pa.Table.from_pylist(self._manifest["cells"]).schema, *schema.MEASURED]
        )
        for mark in self._marks:
            fields = fields.append(pa.field(mark, pa.float64()))
        if not files:
            yield fields.empty_table().select(columns)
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
            for name in set(columns) - set(table.column_names):
                value = pa.scalar(schema.LATER_CELL_COLUMNS.get(name), fields.field(name).type)
                table = table.append_column(name, pa.repeat(value, len(table)))
            yield table.select(columns)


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
    for cell in manifest["cells"]:
        cell |= {
            name: value for name, value in schema.LATER_CELL_COLUMNS.items() if name not in cell
        }
    manifest["experiment"].setdefault("baseline", manifest["cells"][0]["label"])
    return manifest


def _to_frame(table: pa.Table) -> pd.DataFrame:
    frame: pd.DataFrame = table.to_pandas()
    return frame
