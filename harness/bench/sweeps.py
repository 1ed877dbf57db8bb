"""A paced sweep: its accuracy against one sample at a time, and its pace against forty."""

import sys
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from pqshake._config.experiment import read_experiment
from pqshake_analysis.results import Results
from runs import measure_all, rate, run, write

_HANDSHAKES = "{kex: [X25519, X25519MLKEM768], auth: [ECDSA-P256, ML-DSA-44]}"
_SLOW = "{kex: X25519, auth: SLH-DSA-SHA2-128s, ca: ECDSA-P256}"
_TRIPS, _LOSSES = "31ms, 78ms, 195ms", "0%, 1%, 3%, 5%, 10%, 15%"
_SAMPLES = 400


def measure() -> Iterator[tuple[str, pd.DataFrame]]:
    # One at a time, the longer round trips take twenty minutes. What they add to their round trips
    # is the same computation, so the quick form takes it from the shortest.
    is_full = "--full" in sys.argv
    alone = _added(run(_grid(f"5ms, {_TRIPS if is_full else '31ms'}", "0%"), concurrency=1))
    paced = run(_grid(_TRIPS, _LOSSES))
    with_slow = read_experiment(write(_grid(_TRIPS, _LOSSES, f"[{_HANDSHAKES}, {_SLOW}]", "5s")))
    runs = {
        "the grid": paced,
        "with 5 ms cells": run(_grid(f"5ms, {_TRIPS}", _LOSSES, timeout="5s")),
        "with an SLH-DSA cell": measure_all(replace(with_slow, cells=with_slow.cells[:73])),
    }
    rows = {}
    for name, results in runs.items():
        added = _added(results).query("auth != 'SLH-DSA-SHA2-128s'")
        like = [(*key[:2], key[2] if key in alone.index else 31.0) for key in added.index]
        error = added - alone.reindex(like).to_numpy()
        rows[name] = {
            "samples/s": rate(results),
            **{f"{p} {end}": error[p].agg(end) for p in error for end in ("min", "max")},
            "cells": len(error),
            "p50 within 0.3": (error["p50"].abs() <= 0.3).sum(),
            "p99 within 1.5": (error["p99"].abs() <= 1.5).sum(),
        }
    yield "Loss-free cells, less their milliseconds at --concurrency 1", pd.DataFrame(rows).T

    forty = rate(run(_grid(_TRIPS, _LOSSES, samples=120), concurrency=40))
    rates = {"paced": rate(paced), "--concurrency 40": forty, "ratio": rate(paced) / forty}
    yield "Samples a second", pd.DataFrame([rates], index=["the grid"])


def _grid(
    trips: str,
    losses: str,
    handshakes: str = _HANDSHAKES,
    timeout: str = "60s",
    samples: int = _SAMPLES,
) -> str:
    network = f"{{rtt: [{trips}], loss: [{losses}]}}"
    return f"handshakes: {handshakes}\nnetwork: {network}\nsamples: {samples}\ntimeout: {timeout}"


def _added(results: Results) -> pd.DataFrame:
    """What each loss-free cell takes beyond its two round trips."""
    cells = (
        results.summary().query("loss_pct == 0").set_index(["kex", "auth", "rtt_ms"], drop=False)
    )
    return cells[["p50", "p99"]].sub(2 * cells["rtt_ms"], axis="index")
