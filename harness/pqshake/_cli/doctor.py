import os
import platform
import sys
from collections.abc import Callable
from contextlib import ExitStack

from pqshake._errors import RunError
from pqshake_emulation.errors import HostError


def doctor() -> None:
    """Check that this host can run experiments, by building and calibrating a link."""
    if sys.platform != "linux":
        raise RunError("Experiments need Linux, or WSL2. The analysis commands work here.")
    checks: dict[str, Callable[[], str]] = {
        "host": _machine,
        "tools": _tools,
        "endpoint": _endpoint,
        "network": _network,
    }
    problems = 0
    for name, check in checks.items():
        try:
            print(f"ok       {name}: {check()}")
        except HostError as error:
            problems += 1
            print(f"PROBLEM  {name}: {error}")
    if problems:
        raise RunError("This host cannot run experiments until each problem above is mended.")


def _machine() -> str:
    from pqshake import _host

    host, load = _host.describe(), os.getloadavg()[0]
    advice = "; other work will disturb the timings" if load > _host.cores() / 2 else ""
    return (
        f"{host['cpu']}, {host['cores']} cores, Linux {platform.release()}, load {load:.1f}{advice}"
    )


def _tools() -> str:
    from pqshake_emulation.programs import system_tool

    return ", ".join(map(system_tool, ("ip", "tc", "unshare", "nsenter", "setpriv")))


def _endpoint() -> str:
    from pqshake import _native

    return ", ".join(f"{name} {version}" for name, version in _native.versions().items())


def _network() -> str:
    from pqshake_emulation.shape import Shape
    from pqshake_emulation.testbed import Testbed

    with ExitStack() as resources:
        testbed = Testbed(resources, {Shape(rtt_ms=10, loss_pct=5): 1})
        lines = [
            f"the {testbed.link.name} link"
            + (", without root" if testbed.spaces.middle.is_rootless else "")
            + (f" ({testbed.why_not_netem})" if testbed.why_not_netem else "")
        ]
        if not testbed.has_priority:
            lines.append("no real-time priority: under sudo, timings are disturbed less")
        lines += [
            f"{check.quantity}: asked for {check.asked:g}, found {check.measured:.5g} {check.unit}"
            for check in testbed.calibrate()
        ]
    return "\n           ".join(lines)
