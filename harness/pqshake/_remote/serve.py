"""`pqshake serve`: a server for each handshake, and a port for their accounts."""

import hmac
import json
import socket
import threading
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from pqshake import _host
from pqshake._config.experiment import Experiment
from pqshake._config.handshake import Handshake
from pqshake._console import say
from pqshake._errors import InputError
from pqshake._remote import bundle as bundles
from pqshake._sweep import folder, rehearsal
from pqshake._sweep.endpoints import set_priority, start_server
from pqshake._sweep.warming import Warmers
from pqshake_emulation.cores import keep_cores_awake
from pqshake_emulation.errors import HostError
from pqshake_emulation.programs import Program

_LONGEST_LINE = 1000
_GREETING_SECONDS = 10
# Time for a run to ask about a connection that took all of its timeout.
_COLLECTION_MS = 30_000


class _Server:
    def __init__(self, program: Program, has_accounts: bool) -> None:
        self.program, self._has_accounts, self._turn = program, has_accounts, threading.Lock()

    def account(self, number: int, first_bytes: bytes | None) -> Any:
        if not self._has_accounts:
            return self.program.check_alive()
        with self._turn:
            order = {"id": number, "first_bytes": None if first_bytes is None else [*first_bytes]}
            return self.program.ask(order)


def serve(experiment: Experiment, address: str, port: int, path: Path | None) -> None:
    if experiment.stacks():
        raise InputError(
            "`stacks` are timed by the emulated link, and cannot be served. Remove them."
        )
    _host.allow_open_files(64 + 8 * len(experiment.handshakes))
    with ExitStack() as resources:
        listener = resources.enter_context(_listen(address, port, len(experiment.handshakes)))
        rehearsals = rehearsal.rehearse_all(experiment, excuses_plugins=False)
        path = path or bundles.default_path(experiment)
        token = bundles.write(path, experiment, port).token
        patience_ms = round(experiment.timeout_ms) + _COLLECTION_MS
        bound = listener.getsockname()[0]
        listening = {"addresses": [bound], "clients": "routed", "patience_ms": patience_ms}
        servers = []
        for number, handshake in enumerate(experiment.handshakes, start=1):
            program = start_server(resources, None, handshake, port + number, listening)
            set_priority(program, rehearsals[handshake].usual_cpu_ms)
            servers.append(_Server(program, handshake.has_our_server))
        about = folder.environment(experiment)
        say(f"Serving on {bound}, ports {port} to {port + len(servers)}, until Ctrl-C.")
        say(f"Copy {path} to the client, and there: pqshake run FILE --server {bound}")
        listener.settimeout(1)
        while True:
            for server in servers:
                server.program.check_alive()
            with suppress(TimeoutError):
                arguments = (listener.accept()[0], token, about, servers, rehearsals)
                threading.Thread(target=_attend, args=arguments, daemon=True).start()


def _listen(address: str, port: int, handshakes: int) -> socket.socket:
    if port + handshakes > 0xFFFF:
        raise InputError(
            f"--port {port}: the {handshakes} ports after it are needed too. Use a lower one."
        )
    try:
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        return socket.create_server((address or "?", port), family=family)
    except (OSError, TypeError) as error:
        raise InputError(
            f"--listen {address}: {getattr(error, 'strerror', error)}. Give an address of this "
            "host, and a --port that is free."
        ) from None


def _attend(
    peer: socket.socket,
    token: str,
    about: dict[str, Any],
    servers: list[_Server],
    rehearsals: Mapping[Handshake, rehearsal.Rehearsal],
) -> None:
    """Whatever is not a run with our bundle is hung up on."""
    faults = (OSError, ValueError, LookupError, TypeError, HostError)
    with suppress(*faults), peer, peer.makefile("rb") as lines, ExitStack() as resources:

        def reply(message: object) -> None:
            peer.sendall(json.dumps(message).encode() + b"\n")

        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        peer.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
        peer.settimeout(_GREETING_SECONDS)
        greeting = json.loads(lines.readline(_LONGEST_LINE))
        if not hmac.compare_digest(str(greeting["token"]), token):
            reply(None)
            return
        peer.settimeout(None)
        if greeting["keeps_cores_awake"] and resources.enter_context(
            keep_cores_awake(_host.cores())
        ):
            Warmers(resources, rehearsals)
        reply(about)
        while order := json.loads(lines.readline(_LONGEST_LINE)):
            if greeting["handshake"] is None:
                # The run asks whether every server still answers.
                for server in servers:
                    server.account(0, None)
                reply(True)
            else:
                server = servers[greeting["handshake"]]
                reply(server.account(order["id"] % 2**63, bytes(order["first_bytes"])))
