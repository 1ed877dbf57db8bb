"""Each cell's messages and flights: their bytes, and when each end was done with them."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from pqshake_analysis import RECORDS, schema
from pqshake_analysis.results import Results
from pqshake_analysis.statistics import estimate

BYTE_COLUMNS = ["bytes", "public_key_bytes", "framing_bytes"]


def messages(results: Results) -> pd.DataFrame:
    """A row for each message, and one for what the records of each flight add."""
    stored = results._manifest["messages"]
    rows = [{"label": label, **message} for label, listed in stored.items() for message in listed]
    table = pd.DataFrame(rows, columns=["label", "flight", "message", "bytes", "public_key_bytes"])
    table.insert(2, "sender", np.where(table["flight"] % 2, "client", "server"))
    table["framing_bytes"] = table["bytes"] - table["public_key_bytes"]
    return results._cells.merge(table, on="label")


def flights(results: Results) -> pd.DataFrame:
    """A row for each flight, with the median of its times."""
    parts = messages(results).groupby(["cell", "flight", "sender"])
    table = parts[BYTE_COLUMNS].sum()
    names = parts["message"].agg(lambda names: " ".join(n for n in names if n != RECORDS))
    table.insert(0, "messages", names)
    table = table.reset_index()
    samples = results._read(["cell", *schema.FLIGHT_TIMES])
    by_cell = samples.groupby("cell").indices
    for stored, column in schema.FLIGHT_TIMES.items():
        times = samples[stored].to_numpy()
        table[column] = [
            _median([_at(listed, flight) for listed in times[by_cell.get(cell, [])]])
            for cell, flight in zip(table["cell"], table["flight"], strict=True)
        ]
    return results._cells.merge(table, on="cell")


def _at(times: Sequence[float] | None, flight: int) -> float:
    is_reached = times is not None and flight <= len(times) and math.isfinite(times[flight - 1])
    return times[flight - 1] if times is not None and is_reached else math.inf


def _median(times: list[float]) -> float:
    return estimate(np.sort(times), 50).value
