"""One handshake, with every default filled in."""

from dataclasses import dataclass
from typing import Any

from pqshake._config.algorithm import Algorithm, Builtin
from pqshake._config.stacks import ExternalStack

MOST_INTERMEDIATES = 4
# `kex: RSA` in TLS 1.2, where the leaf's own key carries the secret.
RSA_TRANSPORT = Algorithm("RSA", "kem", Builtin("openssl", "RSA"))


@dataclass(frozen=True)
class Template:
    """A user's certificates, in base64: the leaf first, and no root."""

    name: str
    certificates: tuple[str, ...]


@dataclass(frozen=True)
class Handshake:
    protocol: str
    flush: str = "library"
    response_bytes: int = 0
    stack: str | None = None
    kex: Algorithm | None = None
    offer: tuple[Algorithm, ...] = ()
    # The root first, the leaf last.
    levels: tuple[Algorithm, ...] = ()
    client_levels: tuple[Algorithm, ...] = ()
    template: Template | None = None
    scts: int = 0
    ocsp: bool = False
    compression: str = "none"
    padding_bytes: int = 0
    cached: str = "none"
    credential: Algorithm | None = None
    client_credential: Algorithm | None = None
    credential_form: str | None = None
    resumption: str = "none"
    cipher: str | None = None
    up_bytes: int | None = None
    down_bytes: int | None = None
    external: ExternalStack | None = None

    def __hash__(self) -> int:
        """It is a key several times for each sample, and all of its fields are slow to hash."""
        return hash(
            (
                self.protocol,
                self.up_bytes,
                self.down_bytes,
                self.response_bytes,
                self.padding_bytes,
                self.kex and self.kex.name,
                self.auth and self.auth.name,
            )
        )

    @property
    def auth(self) -> Algorithm | None:
        return self.levels[-1] if self.levels else None

    @property
    def algorithms(self) -> list[Algorithm]:
        used = [self.kex, *self.offer, *self.levels, *self.client_levels]
        used += [self.credential, self.client_credential]
        return [each for each in dict.fromkeys(used) if each and each != RSA_TRANSPORT]

    @property
    def authenticators(self) -> dict[str, Algorithm]:
        """The key that proves each end, by its name in a grid. The server's is first."""
        found = {"credential": self.credential} if self.credential else {"auth": self.levels[-1]}
        if self.client_credential:
            found["client_credential"] = self.client_credential
        elif self.client_levels:
            found["client_auth"] = self.client_levels[-1]
        return found

    @property
    def uses_ticket(self) -> bool:
        return self.resumption != "none" and (self.protocol, self.resumption) != ("optls", "0rtt")

    @property
    def has_our_server(self) -> bool:
        """Only that gives an account of each connection."""
        return self.external is None and self.stack != "nginx"

    @property
    def has_plugin(self) -> bool:
        return any(algorithm.plugins for algorithm in self.algorithms)

    def marks(self) -> dict[str, bool]:
        return {
            "modelled": any(algorithm.is_modelled for algorithm in self.algorithms),
            "broken": any(algorithm.is_broken for algorithm in self.algorithms),
            "unverified": self.external is not None,
        }

    def columns(self) -> dict[str, Any]:
        issuers = [level.name for level in self.levels[1:-1]]
        client_ca, client_auth = self.client_levels or (None, None)
        offer = [share.name for share in self.offer if self.offer != (self.kex,)]
        return {
            "protocol": self.protocol,
            "stack": self.stack,
            "kex": self.kex and self.kex.name,
            "offer": " + ".join(offer) or None,
            "auth": self.auth and self.auth.name,
            "chain": self.template and self.template.name,
            "ca": " > ".join(issuers if len(set(issuers)) > 1 else issuers[:1]) or None,
            "root": self.levels[0].name if self.levels else None,
            "intermediates": len(issuers) if self.levels else None,
            "scts": self.scts,
            "ocsp": self.ocsp,
            "compression": self.compression,
            "padding_bytes": self.padding_bytes,
            "cached": self.cached,
            "client_auth": client_auth and client_auth.name,
            "client_ca": client_ca and client_ca.name,
            "credential": self.credential and self.credential.name,
            "client_credential": self.client_credential and self.client_credential.name,
            "credential_form": self.credential_form,
            "resumption": self.resumption,
            "cipher": self.cipher,
            "flush": self.flush,
            "up_bytes": self.up_bytes,
            "down_bytes": self.down_bytes,
            "response_bytes": self.response_bytes,
        }
