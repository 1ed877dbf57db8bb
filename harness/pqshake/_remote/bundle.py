"""What a client on another host needs: certificates, its own keys, and a token."""

import base64
import json
import os
import secrets
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from pqshake import _host, _native
from pqshake._config.experiment import Experiment
from pqshake._config.handshake import Handshake
from pqshake._errors import InputError

_PUBLIC = ("root.pem", "chain.pem", "staple.der", "credential-public.pem", "credential.bin")
# The server's secrets stay where they were made.
_FILES = {"server": _PUBLIC, "client": (*_PUBLIC, "key.pem", "credential-key.pem")}
_REMEDY = "Copy the bundle that `pqshake serve` wrote, and name it with --bundle."


@dataclass(frozen=True)
class Bundle:
    token: str
    # Of the control connection. The handshakes take those that follow.
    port: int
    # Each has its `description`, and the `files` of each end in base64.
    handshakes: list[dict[str, Any]]

    def number_of(self, handshake: Handshake) -> int | None:
        known = [each["description"] for each in self.handshakes]
        return known.index(wanted) if (wanted := _describe(handshake)) in known else None

    def unpack(self, number: int, folder: Path) -> dict[str, str]:
        """The folder of each end's chain."""
        folders = {}
        for end, names in _FILES.items():
            stored = self.handshakes[number]["files"].get(end, {})
            _host.make_folder(folder / end)
            for name in stored.keys() & names:
                with _host.open_private(folder / end / name) as file:
                    os.write(file.fileno(), base64.b64decode(stored[name]))
            folders[end] = str(folder / end)
        return folders


def default_path(experiment: Experiment) -> Path:
    return Path(f"{experiment.slug}.bundle")


def write(path: Path, experiment: Experiment, port: int) -> Bundle:
    """One that says the same is left as it is, so that its copies stay good."""
    handshakes = [
        {"description": _describe(each), "files": _files(each)} for each in experiment.handshakes
    ]
    bundle = Bundle(secrets.token_hex(16), port, handshakes)
    if path.exists():
        earlier = read(path, "Name another file with --bundle; this one is not overwritten.")
        if replace(earlier, token=bundle.token) == bundle:
            return earlier
    with suppress(FileNotFoundError):
        path.unlink()
    with _host.open_private(path) as file:
        json.dump(asdict(bundle), file)
    return bundle


def read(path: Path, remedy: str = _REMEDY) -> Bundle:
    try:
        return Bundle(**json.loads(path.read_bytes()))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. {remedy}") from None
    except (ValueError, TypeError):
        raise InputError(f"{path}: it is not a bundle. {remedy}") from None


def _describe(handshake: Handshake) -> str:
    template = handshake.template and handshake.template.certificates
    specs = [algorithm.spec() for algorithm in handshake.algorithms]
    return json.dumps([handshake.columns(), specs, template], sort_keys=True)


def _files(handshake: Handshake) -> dict[str, dict[str, str]]:
    folders = _native.key_folders(handshake) if handshake.levels else {}
    return {
        end: {
            file.name: base64.b64encode(file.read_bytes()).decode()
            for file in Path(folder).iterdir()
            if file.name in _FILES[end]
        }
        for end, folder in folders.items()
    }
