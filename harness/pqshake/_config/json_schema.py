"""The experiment file and the catalogue, as JSON Schemas for editors.

A schema cannot say that names ignore case, so choices are offered and not enforced.
"""

from typing import Any

from pqshake._config.catalogue import Catalogue
from pqshake._config.networks import PROFILES

Schema = dict[str, Any]
_DIALECT = {"$schema": "http://json-schema.org/draft-07/schema#"}
_SCALAR = ["string", "number", "boolean"]


def experiment() -> Schema:
    known = list(Catalogue())
    keys, signers = (
        [each.name for each in known if each.signs == signs] for signs in (False, True)
    )
    handshakes = {
        "label": _one("Its name in tables and figures. {kex} and the like are filled in."),
        "protocol": _one(
            "The protocol.", "tls13", "tls12", "kemtls", "kemtls-pdk", "optls", "semistatic", "raw"
        ),
        "stack": _one("The implementation, or a name from `stacks`.", "openssl", "lab", "nginx"),
        "kex": _one("The ephemeral key exchange.", *keys),
        "offer": _one("The client's key shares.", "X25519MLKEM768 + X25519"),
        "auth": _one("The server's leaf key.", *signers, *keys),
        "ca": _either(
            _one("The intermediates' key.", *signers),
            _mapping({"chain": _listed(_one("From the root's side.", *signers))}),
        ),
        "root": _one("The root's key.", *signers),
        "intermediates": _one("How many, 0 to 4.", 1),
        "chain": _one("A PEM file to rebuild, the leaf first."),
        "scts": _one("How many, up to 10.", 2),
        "ocsp": _one("A stapled response.", True),
        "compression": _one("Of the server's chain.", "none", "zlib"),
        "padding": _quantity("Extra bytes in the leaf.", "1kB"),
        "client_auth": _one("The client's key.", "none", *signers, *keys),
        "client_ca": _one("The key of its issuer.", *signers),
        "credential": _one("The key of a delegated credential.", "none", *signers, *keys),
        "client_credential": _one("The client's.", "none", *signers, *keys),
        "credential_form": _one("When it is signed.", "timed", "per-connection"),
        "cached": _one("What the client holds.", "none", "intermediates", "leaf", "stale"),
        "resumption": _one("How a session resumes.", "none", "psk", "psk-dhe", "0rtt"),
        "cipher": _one(
            "The suite.", "AES-128-GCM-SHA256", "AES-256-GCM-SHA384", "CHACHA20-POLY1305-SHA256"
        ),
        "flush": _one("How writes are grouped.", "library", "flight"),
        "response": _quantity("The size of the page.", "10kB"),
        "up": _quantity("For `raw`: the client's bytes.", "300B"),
        "down": _quantity("For `raw`: the server's bytes.", "4kB"),
    }
    rate = _quantity("In bits a second.", "100Mbit")
    network = {
        "profile": _one("A kind of link. Keys beside it override it.", *PROFILES),
        "rtt": _quantity("The round trip.", "30ms"),
        "jitter": _quantity("Plus or minus, in each direction.", "2ms"),
        "loss": _quantity("In each direction.", "1%"),
        "burst": _one("The mean length of a spell of loss.", "independent", "4 packets", "20ms"),
        "loss_unit": _one("What one draw takes.", "packet", "buffer"),
        "bandwidth": _either(rate, _mapping({"down": rate, "up": rate}, "down", "up")),
        "queue": _one("How many packets may wait.", "unlimited", "100 packets"),
        "mtu": _one("576 to 9000.", 1500),
        "initcwnd": _one("TCP's initial window, in segments.", 10),
        "congestion": _one("Any that the kernel has.", "cubic", "reno", "bbr"),
        "ip": _one("The version.", 4, 6),
    }
    command = {"type": "array", "items": {"type": _SCALAR}, "minItems": 1}
    top = {
        "name": _one("Names the report and the folder."),
        "handshakes": _grids(handshakes),
        "network": _grids(network),
        "samples": _one("For each cell.", 1000),
        "precision": _named(_quantity("Stop a cell when this percentile is known so well.", "2%")),
        "seed": _one("For the order of the samples.", 0),
        "timeout": _quantity("For one whole exchange.", "60s"),
        "baseline": _one("The label that the others are compared with."),
        "capture": _one("Whose packets are kept.", "none", "slowest", "all"),
        "algorithms": _listed(_either(_one("A catalogue's path."), _entries())),
        "stacks": _named(_mapping({"client": command, "server": command}, "client", "server")),
    }
    return _DIALECT | {"title": "A pqshake experiment"} | _mapping(top, "handshakes")


def catalogue() -> Schema:
    return _DIALECT | {"title": "A pqshake catalogue"} | _entries()


def _entries() -> Schema:
    def sizes(*names: str) -> Schema:
        return dict.fromkeys(
            ("public_key", "ciphertext", "signature", *names), _quantity("Its size.", "1200B")
        )

    operations = ("keygen", "encapsulate", "decapsulate", "sign", "verify")
    library = {"path": _one("A shared library."), "prefix": _one("Of its functions' names.")}
    entry = {
        "kind": _one("What it does.", "kem", "signature", "nike"),
        "openssl": _one("OpenSSL's name for it."),
        "liboqs": _one("liboqs's name for it."),
        "combine": _listed(_one("Two other entries.")),
        "model": _mapping(
            sizes() | dict.fromkeys(operations, _quantity("Its CPU time.", "0.1ms")), "public_key"
        ),
        "library": _mapping(library | sizes("secret_key", "shared_secret"), "path"),
        "aliases": _listed(_one("Further names.")),
        "level": _one("NIST's category, 1 to 5."),
        "status": _one("Its standing.", "standard", "candidate", "retired", "broken"),
        "code_point": _one("Its number in TLS.", "0xfed7"),
        "oid": _one("Its number in X.509."),
        "stateful": _one("Keeps a signature to CAs.", True),
    }
    return _named(_mapping(entry, "kind"))


def _one(description: str, *examples: object) -> Schema:
    return {"description": description, "type": _SCALAR} | (
        {"examples": examples} if examples else {}
    )


def _quantity(description: str, example: str) -> Schema:
    """A bare number must be 0."""
    return _one(description, example) | {
        "pattern": r"^(0|[-+.\d][-+.\d_eE]*\s*[^\d.,]+)$",
        "minimum": 0,
        "maximum": 0,
    }


def _mapping(keys: Schema, *required: str) -> Schema:
    return {
        "type": "object",
        "properties": keys,
        "required": required,
        "additionalProperties": False,
    }


def _named(value: Schema) -> Schema:
    return {"type": "object", "additionalProperties": value}


def _either(*choices: Schema) -> Schema:
    return {"anyOf": choices}


def _listed(value: Schema) -> Schema:
    return _either(value, {"type": "array", "items": value, "minItems": 1})


def _grids(keys: Schema) -> Schema:
    return _listed(_mapping({key: _listed(value) for key, value in keys.items()}))
