"""What a run records about itself: enough for a paper's methods section."""

import platform
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from pqshake import _implementations, _native
from pqshake._config.algorithm import Algorithm
from pqshake._config.experiment import Cell, Experiment
from pqshake._config.handshake import Handshake
from pqshake._remote.path import RealPath
from pqshake._sweep import folder
from pqshake._sweep.flight_parts import shrinkable_parts
from pqshake._sweep.rehearsal import Rehearsal
from pqshake_emulation.calibration import Check
from pqshake_emulation.shape import Shape
from pqshake_emulation.testbed import Testbed


def new_manifest(
    experiment: Experiment,
    rehearsals: Mapping[Handshake, Rehearsal],
    testbed: Testbed | RealPath,
    warnings: Sequence[str],
) -> dict[str, Any]:
    link = testbed.link.name
    cells = [_columns(cell, link) for cell in experiment.cells]
    sizes = [rehearsals[cell.handshake].sizes(cell.network) for cell in experiment.cells]
    server = None
    if isinstance(testbed, RealPath):
        server = testbed.server
        for cell, size in zip(cells, sizes, strict=True):
            # Nobody set these, and the window is not known.
            cell |= dict.fromkeys(asdict(Shape())) | {"rtt_ms": testbed.rtt_ms, "ip": testbed.ip}
            size |= {"round_trips": None, "spare_bytes": None}
    return {
        "identity": experiment.identity,
        "experiment": {
            "name": experiment.name,
            "samples": experiment.samples,
            "precision": {
                f"p{percentile:g}": percent for percentile, percent in experiment.precision
            },
            "seed": experiment.seed,
            "timeout_ms": experiment.timeout_ms,
            "algorithms": experiment.algorithms(),
            "stacks": experiment.stacks(),
            "baseline": experiment.baseline,
        },
        **folder.environment(experiment),
        "server": server,
        "link": link,
        "sysctls": testbed.sysctls,
        # Whether any cell may have been stopped on sight of its interval, and those that were.
        "sequential": bool(experiment.precision),
        "sure": [],
        "calibration": [],
        "invocations": [],
        "warnings": list(warnings),
        "skipped": [{"label": item.label, "reason": item.reason} for item in experiment.skipped],
        "cells": cells,
        "cycles_per_second": _native.cycles_per_second(),
        "messages": {cell.label: rehearsals[cell.handshake].anatomy() for cell in experiment.cells},
        "writes": {
            cell.label: _writes(cell.handshake, rehearsals[cell.handshake])
            for cell in experiment.cells
        },
        "sizes": [
            {"cell": cell.number, **size}
            for cell, size in zip(experiment.cells, sizes, strict=True)
        ],
    }


def merge(earlier: dict[str, Any] | None, later: dict[str, Any]) -> dict[str, Any]:
    """Two parts of one run."""
    if earlier is None:
        return later
    planned, offset = earlier["experiment"], len(earlier["invocations"])
    planned["samples"] = max(planned["samples"], later["experiment"]["samples"])
    planned["precision"] = later["experiment"]["precision"]
    earlier["sequential"] |= later["sequential"]
    earlier["invocations"] += later["invocations"]
    for check in later["calibration"]:
        earlier["calibration"].append(check | {"invocation": offset + check["invocation"]})
    return earlier


def add_invocation(
    manifest: dict[str, Any],
    testbed: Testbed | RealPath,
    checks: Sequence[Check],
    concurrency: int | None,
) -> dict[str, Any]:
    """Returns its record, to be filled in as the run goes on."""
    number = len(manifest["invocations"])
    manifest["calibration"] += [{**asdict(check), "invocation": number} for check in checks]
    invocation = {
        "started_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "host": platform.node(),
        "concurrency": concurrency,
        "rootless": testbed.is_rootless,
        "realtime_priority": testbed.has_priority,
        "cores_awake": testbed.are_cores_awake,
        "warmers": 0,
        "warm_up": 0,
        "most_in_flight": None,
        "abandoned": None,
        "fault": None,
    }
    manifest["invocations"].append(invocation)
    return invocation


def _writes(handshake: Handshake, rehearsal: Rehearsal) -> dict[str, Any]:
    return {
        "flights": rehearsal.flights,
        "shares": [[round(share, 3) for share in flight] for flight in rehearsal.shares],
        "awaited_flights": rehearsal.awaited_flights,
        "parts": shrinkable_parts(handshake, rehearsal),
    }


def _columns(cell: Cell, link: str) -> dict[str, Any]:
    handshake = cell.handshake
    used = {"kex_impl": handshake.kex, "auth_impl": handshake.credential or handshake.auth}
    return cell.columns() | {
        "link": link,
        **handshake.marks(),
        **{name: _implementation(handshake, algorithm) for name, algorithm in used.items()},
    }


def _implementation(handshake: Handshake, algorithm: Algorithm | None) -> str | None:
    return None if handshake.external else _implementations.describe(algorithm)
