"""client <-> middle <-> server: the veth pairs, the routes, and TCP's settings at each end."""

import json
from collections.abc import Mapping, Sequence
from ipaddress import IPv4Network

from pqshake_emulation.errors import HostError
from pqshake_emulation.lanes import CLIENTS, SERVERS, Pool
from pqshake_emulation.namespaces import Namespace, Namespaces

# In the middle namespace. A packet going up leaves by the second.
MIDDLE_INTERFACES = ("to-client", "to-server")
_END_INTERFACE = "wire"
# Every interface has this address, so the user-space link passes frames on unchanged.
_HARDWARE_ADDRESS = "02:00:00:00:00:01"
_NEXT_HOP = "10.0.0.1"

_EVERYWHERE = {
    # IPv6's chatter would cross the link and take loss draws.
    "net.ipv6.conf.all.disable_ipv6": "1",
    "net.ipv6.conf.default.disable_ipv6": "1",
    # A new namespace copies these from the host.
    "net.ipv4.conf.all.rp_filter": "0",
    "net.ipv4.conf.default.rp_filter": "0",
    "net.ipv4.ip_forward": "0",
}
_AT_THE_ENDS = {
    # Otherwise one connection's round trip and reordering seed the next one's timers.
    "net.ipv4.tcp_no_metrics_save": "1",
    # Since Linux 6.5 a SYN is resent after 1, 1, 1, 1, 1, 2 s. This restores 1, 2, 4 s.
    "net.ipv4.tcp_syn_linear_timeouts": "0",
    # Copied from the host, whose owner may have tuned them. These are Linux 6.1's defaults.
    "net.ipv4.tcp_rmem": "4096 131072 6291456",
    "net.ipv4.tcp_wmem": "4096 16384 4194304",
}


def connect(spaces: Namespaces, pools: Sequence[Pool]) -> dict[str, str]:
    """Joins the namespaces, and returns the settings of the two ends as read back."""
    ends = (spaces.client, spaces.server)
    set_sysctls(spaces.middle, _EVERYWHERE)
    settings = [set_sysctls(end, _EVERYWHERE | _AT_THE_ENDS) for end in ends]
    device = f"address {_HARDWARE_ADDRESS} mtu {max(pool.shape.mtu for pool in pools)}"
    commands = []
    for name, end in zip(MIDDLE_INTERFACES, ends, strict=True):
        commands += [
            f"link add {name} {device} type veth peer name {_END_INTERFACE} {device} "
            f"netns {end.pid}",
            f"link set {name} up",
        ]
    spaces.middle.run("ip", "-batch", "-", lines=commands)
    _configure_end(spaces.client, CLIENTS, SERVERS, pools)
    _configure_end(spaces.server, SERVERS, CLIENTS, pools)
    return settings[0]


def route_through_middle(middle: Namespace) -> None:
    # Until it has a local address, an older kernel takes any next hop for an invalid one.
    commands = ["link set lo up"]
    for interface, side in zip(MIDDLE_INTERFACES, (CLIENTS, SERVERS), strict=True):
        commands += [_neighbour(interface), f"route add {side} {_via(interface)}"]
    middle.run("ip", "-batch", "-", lines=commands)
    set_sysctls(middle, {"net.ipv4.ip_forward": "1"})


def check_nothing_dropped(spaces: Namespaces) -> None:
    """A packet that the host dropped, as from a full backlog, would pass for emulated loss."""
    for space in (spaces.client, spaces.middle, spaces.server):
        for device in json.loads(space.run("ip", "-json", "-stats", "link", "show")):
            if dropped := device["stats64"]["tx"]["dropped"]:
                raise HostError(
                    f"The host dropped {dropped} packets that the link should have carried. "
                    "Run again in a new folder, with a lower --concurrency."
                )


def set_sysctls(space: Namespace, settings: Mapping[str, str]) -> dict[str, str]:
    """Sets those that this kernel has, in this namespace alone."""
    script = []
    for name, value in settings.items():
        file = "/proc/sys/" + name.replace(".", "/")
        script.append(f"if [ -e {file} ]; then echo {value} >{file}; echo {name} $(cat {file}); fi")
    try:
        lines = space.run("sh", "-e", lines=script).splitlines()
    except HostError as error:
        raise HostError(f"{error}. A container must leave /proc/sys writable.") from None
    found = dict(line.split(" ", 1) for line in lines)
    if not found.items() <= settings.items():
        raise HostError(f"The kernel did not take the settings {dict(settings)}; it has {found}.")
    return found


def _configure_end(
    end: Namespace, own: IPv4Network, far: IPv4Network, pools: Sequence[Pool]
) -> None:
    commands = [
        "link set lo up",
        # One segment to a buffer. Otherwise a single loss draw takes a whole flight.
        f"link set {_END_INTERFACE} gso_max_segs 1 up",
        f"route add local {own} dev lo",
        _neighbour(_END_INTERFACE),
    ]
    for pool in pools:
        shape = pool.shape
        commands.append(
            f"route add {pool.prefix(far)} {_via(_END_INTERFACE)} mtu {shape.mtu} "
            f"initcwnd {shape.initcwnd} congctl lock {shape.congestion}"
        )
    # The probe's sockets need a source address that the kernel can choose by itself.
    commands.append(f"address add {own[0]}/32 dev {_END_INTERFACE}")
    try:
        end.run("ip", "-batch", "-", lines=commands)
    except HostError as error:
        if "congestion" not in str(error):
            raise
        available = end.run("cat", "/proc/sys/net/ipv4/tcp_available_congestion_control").split()
        missing = sorted({pool.shape.congestion for pool in pools} - set(available))
        raise HostError(
            f"This kernel has no congestion control named {', '.join(missing)}. "
            f"It has {', '.join(available)}; `sudo modprobe tcp_NAME` loads another."
        ) from None
    _read_back(end, far, pools)


def _read_back(end: Namespace, far: IPv4Network, pools: Sequence[Pool]) -> None:
    (device,) = json.loads(end.run("ip", "-json", "-details", "link", "show", _END_INTERFACE))
    if device.get("gso_max_segs") != 1:
        raise HostError("The kernel ignored gso_max_segs, so loss would not be per packet.")
    routes = {line.split()[0]: line.split() for line in end.run("ip", "route").splitlines()}
    for pool in pools:
        words = [word for word in routes[pool.prefix(far).removesuffix("/32")] if word != "lock"]
        shape = pool.shape
        asked = {"mtu": shape.mtu, "initcwnd": shape.initcwnd, "congctl": shape.congestion}
        for key, value in asked.items():
            if key not in words or words[words.index(key) + 1] != str(value):
                raise HostError(f"Asked for {key} {value}, but the route is: {' '.join(words)}")


def _neighbour(interface: str) -> str:
    # Permanent, since a lost ARP request would cost a second.
    return f"neighbour add {_NEXT_HOP} lladdr {_HARDWARE_ADDRESS} dev {interface} nud permanent"


def _via(interface: str) -> str:
    return f"via {_NEXT_HOP} dev {interface} onlink"
