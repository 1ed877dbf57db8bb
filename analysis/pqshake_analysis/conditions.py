"""What must be alike for samples to be pooled, and should be for runs to be compared."""

from collections.abc import Mapping
from typing import Any


def conditions(manifest: Mapping[str, Any]) -> dict[str, str]:
    found = {"CPU": manifest["host"]["cpu"], "kernel": manifest["kernel"]}
    found |= {name: version for name, version in manifest["libraries"].items() if name != "pqshake"}
    if "link" in manifest:
        found["link"] = manifest["link"]
    if server := manifest.get("server"):
        found |= {f"the server's {name}": value for name, value in conditions(server).items()}
    return found


def differences(earlier: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    then, today = conditions(earlier), conditions(now)
    changed = [name for name in today if then.get(name, today[name]) != today[name]]
    return "; ".join(f"{name} was {then[name]} and is {today[name]}" for name in changed)
