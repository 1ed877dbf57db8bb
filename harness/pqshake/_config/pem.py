"""A user's chain of certificates."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from pqshake import _native
from pqshake._config.algorithm import Algorithm, Builtin
from pqshake._config.catalogue import Catalogue
from pqshake._config.document import Value
from pqshake._config.handshake import MOST_INTERMEDIATES, Template
from pqshake._errors import InputError
from pqshake_analysis import text_files

_LARGEST_FILE_MB = 16
_BLOCK = re.compile(r"-----BEGIN CERTIFICATE-----([^-]*)(-----END CERTIFICATE-----)?")


@dataclass(frozen=True)
class UsersChain:
    template: Template
    # The root first. Text stands for an algorithm that the catalogue lacks.
    levels: tuple[Algorithm | str, ...]


def read_chain(value: Value, catalogue: Catalogue) -> UsersChain:
    path, text = value.file(), _read(value)
    blocks = list(_BLOCK.finditer(text))
    if not blocks:
        raise value.error(
            f"{path} holds no certificate", "It must be PEM; `openssl x509 -inform DER` converts."
        )

    def error(index: int, cause: str, remedy: str) -> InputError:
        line = len((text[: blocks[index].start()] + ".").splitlines())
        return InputError(f"{path}:{line}: {cause}. {remedy}")

    encoded = ["".join(block[1].split()) if block[2] else "" for block in blocks]
    if len(blocks) > MOST_INTERMEDIATES + 2:
        raise error(
            0,
            f"it has {len(blocks)} certificates",
            f"Give one server's chain, with at most {MOST_INTERMEDIATES} intermediates.",
        )
    found = _native.ask("inspect", encoded)
    for index, certificate in enumerate(found):
        if certificate is None:
            raise error(index, "this certificate is damaged or cut short", "Export it again.")
        if index and found[index - 1]["issuer"] != certificate["subject"]:
            raise error(
                index,
                "this certificate did not issue the one before it",
                "Put the leaf first, and each issuer after what it issued.",
            )
    if not found[0]["host"]:
        raise error(0, "the leaf names no host", "Put a server's certificate first.")
    keys = [certificate["key"] for certificate in found]
    if found[-1]["issuer"] == found[-1]["subject"]:
        encoded.pop()
    else:
        keys.append(found[-1]["signed_by"])
    if not 1 <= len(encoded) <= MOST_INTERMEDIATES + 1:
        raise error(
            0,
            f"it has {len(encoded)} certificates below its root",
            f"Give a leaf that a CA issued, and at most {MOST_INTERMEDIATES} intermediates.",
        )
    levels = tuple(_identify(key, catalogue) for key in reversed(keys))
    return UsersChain(Template(value.text(), tuple(encoded)), levels)


def split_chain(path: Path) -> list[str]:
    """One of our own files."""
    return [block[0] + "\n" for block in _BLOCK.finditer(path.read_text())]


def _read(value: Value) -> str:
    if not os.path.isfile(value.file()):  # noqa: PTH113 (it never raises)
        raise value.error(
            f"there is no file {value.file()}", "A path counts from the file that names it."
        )
    return text_files.read(value.file(), _LARGEST_FILE_MB, errors="replace")


def _identify(key: str, catalogue: Catalogue) -> Algorithm | str:
    source = Builtin("openssl", key)
    for algorithm in catalogue:
        if algorithm.signs and (algorithm.source == source or algorithm.oid == key):
            return algorithm
    return Algorithm(key.replace(":", "-"), "signature", source) if key[:4] == "RSA:" else key
