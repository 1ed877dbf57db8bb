"""What a reader must know before quoting a run. Each says what was seen and what to do."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

# Users look for effects of 1 to 2 ms, and about a third of the disturbance reaches handshake_ms.
_TOLERABLE_DISTURBANCE_MS = 0.75
_TOLERABLE_DISTURBANCE = 0.01
_NAMED = 3


def cautions(summary: pd.DataFrame, manifest: Mapping[str, Any]) -> Iterator[str]:
    for invocation in manifest["invocations"]:
        if invocation["fault"]:
            yield f"The link failed during this run, so do not quote it. {invocation['fault']}"
    if len(modelled := summary[summary["modelled"]]):
        yield (
            f"Timings are modelled in {_name(modelled)}: stated sizes and times stand in for an "
            "algorithm. Say so where you quote them."
        )
    if len(broken := summary[summary["broken"]]):
        yield f"An algorithm is broken in {_name(broken)}. It is here for comparison alone."
    if len(stacks := summary["stack"].dropna().unique()) > 1:
        yield (
            f"This compares across stacks ({', '.join(stacks)}), so a difference may be the "
            "code's and not the protocol's or the algorithm's."
        )
    wanted = manifest["experiment"]["samples"]
    unsure = summary[~summary["cell"].isin(manifest["sure"])]
    if manifest["experiment"]["precision"] and len(capped := unsure[unsure["n"] >= wanted]):
        yield (
            f"The precision was not reached within {wanted} samples in {_name(capped)}. Raise "
            "`samples`, unless the percentile lies on the edge of a step."
        )
    if len(short := unsure[unsure["n"] < wanted]):
        yield (
            f"{len(short)} of {len(summary)} cells have fewer than {wanted} samples. "
            "The same command measures the rest."
        )
    if len(failing := summary[summary["failed"] > 0]):
        yield (
            f"{failing['failed'].sum()} samples failed, in {_name(failing)}. They rank above "
            "all successes; `pqshake export` gives each one's error."
        )
    if len(slow := summary[summary["timeouts"] > 0]):
        yield (
            f"{slow['timeouts'].sum()} samples timed out, in {_name(slow)}. They rank above all "
            "successes; raise `timeout` to see percentiles that fall among them."
        )
    tolerable = _TOLERABLE_DISTURBANCE_MS + _TOLERABLE_DISTURBANCE * summary["rtt_ms"]
    if len(disturbed := summary[summary["disturbance_p50_ms"] > tolerable]):
        yield (
            f"The host held up the median sample by as much as "
            f"{disturbed['disturbance_p50_ms'].max():.1f} ms, in {_name(disturbed)}. "
            "Stop other work, or run again with a lower --concurrency."
        )


def _name(cells: pd.DataFrame) -> str:
    labels = list(cells["label"].unique())
    names = "; ".join(labels[:_NAMED]) + ("; and others" if len(labels) > _NAMED else "")
    return f"{len(cells)} cell{'s' * (len(cells) > 1)} ({names})"
