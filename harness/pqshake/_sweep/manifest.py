"""What a run records about itself: enough for a paper's methods section."""

import platform
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from pqshake import _implementations, _native
from pqshake._config.experiment import Cell, Experiment
from pqshake._config.handshake import Handshake
from pqshake._sweep import folder
from pqshake._sweep.rehearsal import Rehearsal
from pqshake_emulation.calibration import Check
from pqshake_emulation.testbed import Testbed


def new_manifest(
    experiment: Experiment,
    rehearsals: Mapping[Handshake, Rehearsal],
    testbed: Testbed,
    warnings: Sequence[str],
) -> dict[str, Any]:
    link = testbed.link.name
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
        },
        **folder.environment(),
        "link": link,
        "sysctls": testbed.sysctls,
        # Whether any cell may have been stopped on sight of its interval, and those that were.
        "sequential": bool(experiment.precision),
        "sure": [],
        "calibration": [],
        "invocations": [],
        "warnings": list(warnings),
        "skipped": [{"label": item.label, "reason": item.reason} for item in experiment.skipped],
        "cells": [_columns(cell, link) for cell in experiment.cells],
        "cycles_per_second": _native.cycles_per_second(),
        "messages": {cell.label: rehearsals[cell.handshake].anatomy() for cell in experiment.cells},
        "sizes": [
            {"cell": cell.number, **rehearsals[cell.handshake].sizes(cell.network)}
            for cell in experiment.cells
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
    manifest: dict[str, Any], testbed: Testbed, checks: Sequence[Check], concurrency: int | None
) -> dict[str, Any]:
    """Returns its record, to be filled in as the run goes on."""
    number = len(manifest["invocations"])
    manifest["calibration"] += [{**asdict(check), "invocation": number} for check in checks]
    invocation = {
        "started_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "host": platform.node(),
        "concurrency": concurrency,
        "rootless": testbed.spaces.middle.is_rootless,
        "realtime_priority": testbed.has_priority,
        "cores_awake": testbed.are_cores_awake,
        "warm_up": 0,
        "most_in_flight": None,
        "abandoned": None,
        "fault": None,
    }
    manifest["invocations"].append(invocation)
    return invocation


def _columns(cell: Cell, link: str) -> dict[str, Any]:
    return cell.columns() | {
        "link": link,
        **cell.handshake.marks(),
        "kex_impl": _implementations.describe(cell.handshake.kex),
        "auth_impl": _implementations.describe(cell.handshake.credential or cell.handshake.auth),
    }
