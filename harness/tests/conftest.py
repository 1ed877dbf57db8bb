import json
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from pqshake import _native
from pqshake._config.experiment import read_experiment
from pqshake_emulation.namespaces import open_namespaces
from pqshake_emulation.programs import Program

NATIVE = Path(__file__).parents[2] / ".native"


@pytest.fixture(scope="session")
def openssl():
    """conda-forge's command where `make test` could get it, or else our own unmodified build."""
    return str(
        next(
            path
            for name in ("peers", "openssl")
            if (path := NATIVE / name / "bin/openssl").exists()
        )
    )


@pytest.fixture(scope="session")
def settings_of(write):
    """What the endpoints are told of one handshake."""

    def settings_of(handshake, more=""):
        experiment = read_experiment(write(f"handshakes: {handshake}\n{more}"))
        return json.loads(json.dumps(_native.settings(experiment.cells[0].handshake)))

    return settings_of


class Loopback:
    """A namespace of its own, where our endpoints meet other people's programs."""

    port = 4433

    def __init__(self, resources):
        self._resources = resources
        self._space = resources.enter_context(open_namespaces()).server
        self._space.run("ip", "link", "set", "lo", "up")

    def endpoint(self, role, settings):
        command = self._space.inside(_native.endpoint_command(role))
        program = self._resources.enter_context(Program(role, command))
        program.ask(settings | {"port": self.port})
        return program

    def run(self, *command, text=""):
        command = self._space.inside(list(map(str, command)))
        environment = os.environ | {"OPENSSL_CONF": os.devnull}
        return subprocess.run(
            command, input=text, capture_output=True, text=True, timeout=30, env=environment
        )


@pytest.fixture
def loopback():
    with ExitStack() as resources:
        yield Loopback(resources)
