"""Joins the two ends' accounts of an exchange into a sample."""

import platform
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from pqshake import _native
from pqshake._stacks import wire_timing
from pqshake._sweep.plan import Task
from pqshake_analysis import captures, schema
from pqshake_emulation.errors import HostError
from pqshake_emulation.lanes import Lane

Row = dict[str, Any]
Turns = Sequence[Sequence[float | None]]
_HOST = platform.node()
_CLIENT_MILESTONES = (
    "connect_ms",
    "server_hello_ms",
    "handshake_ms",
    "server_auth_ms",
    "first_byte_ms",
    "response_ms",
)


@dataclass
class Attempt:
    task: Task
    lane: Lane
    # On the monotonic clock, and on the calendar.
    started: float
    started_at_ns: int
    lateness_before_ms: float
    lateness_ms: float = 0.0
    client: Mapping[str, Any] | None = None
    server: Mapping[str, Any] | None = None
    packets: Mapping[str, Any] | None = None
    row: Row | None = None


def joined(attempt: Attempt) -> Row:
    """What takes both ends' accounts is left empty if the server gives none."""
    client, server = attempt.client, attempt.server
    assert client is not None
    # The server has no account of a connection that never reached it.
    ends = [client, server] if server and "segments" in server else [client]
    for end in ends if attempt.lane.client else ():
        _check_path(attempt.lane, end)
    row = _outcome(attempt.task, client["started_at_ns"], client["status"], client["error"])
    if server and server["error"] and client["status"] == "ok":
        # In 0-RTT the response comes before the server has checked the client's Finished.
        return row | {"status": "failed", "error": f"the server: {server['error']}"}
    if server and server["error"] and client["status"] == "failed":
        row["error"] += f" (the server: {server['error']})"
    row |= {name: client[name] for name in _CLIENT_MILESTONES}
    if client["handshake_ms"] is not None:
        row["tls_ms"] = client["handshake_ms"] - client["connect_ms"]
    for name, end in zip(("client", "server"), ends, strict=False):
        row |= _costs(name, end)
    row |= {
        **_flight_times(client["turns_ms"], (server or {}).get("turns_ms", [])),
        "tcp_rtt_ms": client["opening_ms"],
        "client_bytes": client["handshake_bytes"],
        "client_cpu_ms": client["cpu_ms"],
        "disturbance_ms": attempt.lateness_ms + sum(end["disturbance_ms"] for end in ends),
    }
    if server is None:
        return row | {"server_bytes": client["received_handshake_bytes"]}
    return row | {
        "server_done_ms": server["server_done_ms"],
        "server_bytes": server.get("handshake_bytes", 0),
        # The kernel leaves the first SYN-ACK out of the server's count.
        "packets": sum(end["segments"] for end in ends) + (len(ends) - 1),
        "retransmits": sum(end["retransmits"] for end in ends),
        "server_cpu_ms": server.get("cpu_ms", 0.0),
    }


def from_packets(attempt: Attempt, taken: Mapping[str, Any], group: int) -> Row:
    client, packets = attempt.client, taken["packets"]
    assert client is not None
    if not taken["is_whole"]:
        raise HostError("The tap missed packets, which are this stack's clock. Stop other work.")
    started_at_ns = packets[0]["sent_ns"] if packets else attempt.started_at_ns
    row = _outcome(attempt.task, started_at_ns, client["status"], client["error"])
    row |= wire_timing.timed(captures.segments(packets), attempt.task.cell.handshake, group)
    if row["status"] == "ok" and "handshake_ms" not in row:
        row |= {"status": "failed", "error": "the client ended before a handshake was complete"}
    if row["status"] == "failed":
        # What it sent may have been an alert.
        row |= {"handshake_ms": None, "tls_ms": None}
    return row


def capture(attempt: Attempt, row: Row, taken: Mapping[str, Any]) -> Row:
    named = {
        name: row.get(name) for name in ("cell", "sample", "started_at", schema.DEFAULT_METRIC)
    }
    return {**named, "key_log": (attempt.client or {}).get("key_log"), **taken}


def failed(attempt: Attempt, error: str) -> Row:
    return _outcome(attempt.task, attempt.started_at_ns, "failed", error)


def not_run(task: Task, reason: str) -> Row:
    return _outcome(task, time.time_ns(), "failed", f"Not run. {reason}")


def _outcome(task: Task, started_at_ns: int, status: str, error: str | None) -> Row:
    return {
        "cell": task.cell.number,
        "sample": task.sample,
        "block": task.block,
        "host": _HOST,
        "started_at": started_at_ns,
        "status": status,
        "error": error,
    }


def _costs(name: str, end: Mapping[str, Any]) -> Row:
    rate = _native.cycles_per_second()
    parts = zip(("keygen", "derive", "proof"), end["costs_ms"] or [], strict=False)
    cycles = {f"{name}_cycles": round(end["cpu_ms"] * rate / 1e3)} if rate else {}
    return cycles | {f"{name}_{part}_ms": time for part, time in parts}


def _flight_times(client: Turns, server: Turns) -> Row:
    """In each turn, one end takes up the last flight and sends the next, if there is one."""
    turns = [
        turn for pair in zip_longest(client, server, fillvalue=(None, None, None)) for turn in pair
    ]
    return {
        "flights_sent_ms": [sent for _, _, sent in turns],
        "flights_received_ms": [started for _, started, _ in turns[1:]],
        "flights_arrived_ms": [arrived for arrived, _, _ in turns[1:]],
    }


def _check_path(lane: Lane, end: Mapping[str, Any]) -> None:
    shape = lane.shape
    if (end["congestion"], end["mtu"]) != (shape.congestion, shape.mtu):
        raise HostError(
            f"A connection ran with {end['congestion']} and an MTU of {end['mtu']}, "
            f"not {shape.congestion} and {shape.mtu}."
        )
    # The margin is for a step of the calendar clock, which stamps arrivals.
    fastest_ms = 0.99 * (shape.rtt_ms - 2 * shape.jitter_ms)
    if end.get("connect_ms") is not None and end["connect_ms"] < fastest_ms:
        raise HostError(
            f"A connection opened in {end['connect_ms']:.3f} ms, faster than its link allows."
        )
