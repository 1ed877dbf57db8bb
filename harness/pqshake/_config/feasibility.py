"""Combinations that cannot work, and why."""

from pqshake._config.handshakes import Handshake


def obstacle(handshake: Handshake) -> tuple[str, str] | None:
    """The key to blame, and the reason with its remedy."""
    if not (handshake.kex and handshake.auth):
        return None
    if handshake.kex.signs:
        return "kex", f"{handshake.kex.name} is a signature and exchanges no key. Use it as `auth`."
    if not handshake.auth.signs:
        return "auth", (
            f"{handshake.auth.name} cannot sign, and a TLS 1.3 server proves itself by signing. "
            "Authenticating with a KEM is another protocol, KEMTLS. Use a signature as `auth`."
        )
    for position, issuer in reversed(list(enumerate(handshake.levels[:-1]))):
        if not issuer.signs:
            return "ca" if position else "root", (
                f"{issuer.name} cannot sign, so it cannot issue certificates. Use a signature."
            )
    return None
