"""Each handshake in memory: its keys are made, and its sizes and cost become known."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from pqshake import _host, _native
from pqshake._config.experiment import Experiment
from pqshake._config.handshake import Handshake
from pqshake._errors import RunError
from pqshake_analysis import RECORDS, schema, slow_start
from pqshake_emulation.programs import ProgramEndedError
from pqshake_emulation.shape import Shape

# The default of OpenSSL and of BoringSSL.
_LARGEST_STOCK_CHAIN_BYTES = 100 * 1024


@dataclass(frozen=True)
class Rehearsal:
    # The writes of each flight of the handshake; the client's come first.
    flights: Sequence[Sequence[int]] = ()
    # For each write, the share of its turn's work that came before it.
    shares: Sequence[Sequence[float]] = ()
    # How many of them are over when the client may send its request.
    awaited_flights: int = 0
    messages: Sequence[Mapping[str, Any]] = ()
    total_bytes: int = 0
    certificate_bytes: Sequence[int] = ()
    # The first exchange's, on cold caches, and the median of later ones.
    cpu_ms: float = 0
    usual_cpu_ms: float = 0
    error: str | None = None

    def sizes(self, network: Shape) -> dict[str, int | None]:
        if not self.flights:
            return dict.fromkeys(schema.SIZES)
        return {
            "round_trips": slow_start.round_trips(
                self.flights, self.awaited_flights, asdict(network)
            ),
            "client_hello_bytes": sum(self.flights[0]),
            "server_flight_bytes": max(map(sum, self.flights[1::2])),
            "public_key_bytes": sum(message["public_key_bytes"] for message in self.messages),
            "spare_bytes": slow_start.spare_bytes(self.flights, asdict(network)),
        }

    def anatomy(self) -> list[Mapping[str, Any]]:
        """The messages, and after those of each flight the rest of its bytes."""
        rows = []
        for flight, writes in enumerate(self.flights, start=1):
            messages = [message for message in self.messages if message["flight"] == flight]
            rest = sum(writes) - sum(message["bytes"] for message in messages)
            name = RECORDS if messages else "data"
            rows += messages
            rows.append({"flight": flight, "message": name, "bytes": rest, "public_key_bytes": 0})
        return rows

    def packets(self, network: Shape) -> float:
        """Roughly: each segment, its acknowledgement, and the opening and closing."""
        return 10 + 1.5 * self.total_bytes / network.mtu


def rehearse_all(
    experiment: Experiment, *, excuses_plugins: bool = True
) -> dict[Handshake, Rehearsal]:
    """A plug-in's failure stays in its own handshakes. Any other is a fault that stops the run."""
    handshakes = experiment.handshakes
    rehearsals = dict(zip(handshakes, _native.on_every_core(_rehearse, handshakes), strict=True))
    failed = [handshake for handshake in handshakes if rehearsals[handshake].error]
    if not failed:
        return rehearsals
    # It may only be that their keys could not be stored.
    _host.check_cache()
    is_excused = excuses_plugins and all(handshake.has_plugin for handshake in failed)
    if len(failed) == len(handshakes) or not is_excused:
        raise RunError(errors(experiment, rehearsals))
    return rehearsals


def errors(experiment: Experiment, rehearsals: Mapping[Handshake, Rehearsal]) -> str:
    lines = [f"{experiment.handshakes[key]}: {r.error}" for key, r in rehearsals.items() if r.error]
    return "\n  ".join(["Some handshakes do not work.", *lines]) if lines else ""


def warnings(experiment: Experiment, rehearsals: Mapping[Handshake, Rehearsal]) -> list[str]:
    found = []
    for cell in experiment.cells:
        rehearsal, network = rehearsals[cell.handshake], cell.network
        flight = max(map(sum, rehearsal.flights), default=0)
        if (
            min(flight, network.initcwnd * network.mtu)
            > 1.04 * slow_start.FIRST_RECEIVE_WINDOW_BYTES
        ):
            found.append(
                f"initcwnd {network.initcwnd} is not reached: the receiver's window holds a "
                "first flight to about 64 kB, as it does with stock Linux clients."
            )
        chain_bytes = sum(rehearsal.certificate_bytes)
        if chain_bytes > _LARGEST_STOCK_CHAIN_BYTES and cell.handshake.cached != "leaf":
            found.append(
                f"{cell.label}: its chain has {chain_bytes:,} bytes. It completes here, "
                "but stock clients refuse one over 100 KiB."
            )
    return list(dict.fromkeys(found))


def _rehearse(handshake: Handshake) -> Rehearsal:
    try:
        if handshake.external:
            _native.names(handshake)
            return Rehearsal()
        found = _native.ask("rehearse", _native.settings(handshake))
        return Rehearsal(**{key: value for key, value in found.items() if value is not None})
    except ProgramEndedError as ending:
        return Rehearsal(error=ending.reason)


def refused_by_stock_client(handshake: Handshake) -> str | None:
    """What libssl says with its own limit on a chain."""
    settings = _native.settings(handshake)
    settings["stack"]["openssl"]["keeps_stock_limit"] = True
    try:
        _native.ask("rehearse", settings)
    except ProgramEndedError as ending:
        return ending.reason
    return None
