"""A user's commands: a server that stays, and a client that runs once for each sample."""

import json
import os
import subprocess
import tempfile
import threading
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from pqshake import _host, _native
from pqshake._config.document import simplified
from pqshake._config.handshake import Handshake
from pqshake._config.pem import split_chain
from pqshake._stacks.listening import await_idle, await_listening
from pqshake_emulation.namespaces import Namespaces
from pqshake_emulation.programs import Program, contained, last_words


class Commands:
    """Takes orders and gives reports, as a client endpoint does. It keeps no time."""

    def __init__(
        self, resources: ExitStack, spaces: Namespaces, handshake: Handshake, port: int
    ) -> None:
        assert handshake.external
        self._stack, self._spaces, self._port = handshake.external, spaces, port
        self._fields = _fields(handshake, _host.scratch_folder(resources)) | {"port": str(port)}
        self.group = int(self._fields["group"])
        self._launch: dict[str, Any] = {
            "cwd": self._stack.folder,
            "env": _host.callers_environment(),
        }
        self._running: dict[threading.Thread, subprocess.Popen[bytes]] = {}
        self._reports, self._reporting = os.pipe()
        resources.callback(os.close, self._reports)
        resources.callback(os.close, self._reporting)
        resources.callback(self.kill)
        name, command = f"The server of `{self._stack.name}`", self._command("server", "0.0.0.0")
        self.server = resources.enter_context(
            Program(name, command, is_foreign=True, **self._launch)
        )
        await_listening(self.server, port, spaces.server.pid)

    def fileno(self) -> int:
        return self._reports

    def send(self, *orders: Any) -> None:
        for order in orders:
            self._start(order)

    def _start(self, order: Any) -> None:
        self._running = {
            thread: each for thread, each in self._running.items() if thread.is_alive()
        }
        output = tempfile.TemporaryFile()  # noqa: SIM115 (the watcher closes it)
        process = subprocess.Popen(
            self._command("client", order["to"]),
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            process_group=0,
            **self._launch,
        )
        watcher = threading.Thread(target=self._watch, args=(order, process, output), daemon=True)
        self._running[watcher] = process
        watcher.start()

    def receive(self) -> list[Any]:
        # A report is written whole, and is shorter than a pipe's atomic size.
        return [json.loads(line) for line in os.read(self._reports, 1 << 20).splitlines()]

    def kill(self) -> None:
        for watcher, process in self._running.items():
            process.kill()
            watcher.join()

    def _command(self, role: str, address: str) -> list[str]:
        arguments = self._stack.command(role, self._fields | {"address": address})
        space = self._spaces.client if role == "client" else self._spaces.server
        return space.inside(contained(arguments, _host.caller()))

    def _watch(
        self, order: Mapping[str, Any], process: subprocess.Popen[bytes], output: Any
    ) -> None:
        request = f"GET / HTTP/1.1\r\nHost: {self._fields['host']}\r\nConnection: close\r\n\r\n"
        status, problem = "ok", None
        try:
            process.communicate(request.encode(), order["timeout_ns"] / 1e9)
            if process.returncode:
                status, problem = "failed", f"exited with status {process.returncode}"
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
            status, problem = "timeout", f"did not end within {order['timeout_ns'] / 1e9:g} s"
        with output:
            output.seek(max(output.tell() - 2000, 0))
            said = last_words(output.read()).encode("ascii", "replace").decode()
        error = problem and f"the client {problem}. It said: {said or 'nothing'}"
        with suppress(OSError):
            await_idle(self._port, self._spaces.server.pid)
        report = {"id": order["id"], "status": status, "error": error}
        os.write(self._reporting, json.dumps(report).encode() + b"\n")


def _fields(handshake: Handshake, scratch: Path) -> dict[str, str]:
    names = _native.names(handshake)
    keys = Path(_native.key_folders(handshake)["server"])
    leaf, *intermediates = split_chain(keys / "chain.pem")
    files = {name: keys / f"{name}.pem" for name in ("key", "chain", "root")}
    for name, text in (("leaf", leaf), ("intermediates", "".join(intermediates))):
        files[name] = scratch / f"{name}.pem"
        files[name].write_text(text)
        files[name].chmod(0o644)
    kex = names["groups"].split(":")[0]
    if handshake.kex and kex.startswith("pqshake"):
        # As oqs-provider spells it.
        kex = simplified(handshake.kex.name).replace("frodokem", "frodo")
    words = {
        "host": names["host"],
        "kex": kex,
        "group": names["group"] or 0,
        "cipher": names["cipher"],
    }
    return {name: str(value) for name, value in (files | words).items()}
