"""The stored format. docs/results.md describes it; changing it means a new version."""

import pyarrow as pa

FORMAT_VERSION = 1

MANIFEST = "manifest.json"
SAMPLES = "samples"
SUMMARY = "summary.csv"
FLIGHTS = "flights.csv"
MESSAGES = "messages.csv"
CAPTURES = "captures"
CAPACITY = "capacity.csv"
STOCK_CLIENT = "stock-client.csv"
SPEED = "speed.csv"
REPORT = "report.html"

# Empty in a sample that never got that far.
MILESTONES = (
    "connect_ms",
    "handshake_ms",
    "tls_ms",
    "server_auth_ms",
    "first_byte_ms",
    "response_ms",
    "server_done_ms",
    "server_hello_ms",
)
_COUNTS = (
    "client_bytes",
    "server_bytes",
    "packets",
    "retransmits",
    "client_cycles",
    "server_cycles",
)
_COSTS = ("client_cpu_ms", "server_cpu_ms", "disturbance_ms")
# Only the lab stack can tell these.
SHARES = tuple(
    f"{end}_{part}_ms" for end in ("client", "server") for part in ("keygen", "derive", "proof")
)
_PATH = ("tcp_rtt_ms",)
METRICS = MILESTONES + _COUNTS + _COSTS + SHARES + _PATH
# Lists by flight, which are stored with each sample and shown only as a cell's medians.
FLIGHT_TIMES = {
    "flights_sent_ms": "sent_ms",
    "flights_received_ms": "received_ms",
    "flights_arrived_ms": "arrived_ms",
}
SIZES = (
    "round_trips",
    "client_hello_bytes",
    "server_flight_bytes",
    "public_key_bytes",
    "spare_bytes",
)
DEFAULT_METRIC = "handshake_ms"

# What a cell's columns mean in a run that is older than they are.
LATER_CELL_COLUMNS = {
    "loss_unit": "packet",
    "queue_packets": None,
    "ip": 4,
    "profile": None,
    "unverified": False,
}

# A stored row is its cell's columns, then these.
MEASURED = pa.schema(
    [
        ("sample", pa.int64()),
        ("block", pa.int64()),
        ("host", pa.string()),
        ("started_at", pa.timestamp("ns", tz="UTC")),
        ("status", pa.string()),
        ("error", pa.string()),
        *((name, pa.float64()) for name in MILESTONES),
        *((name, pa.int64()) for name in _COUNTS),
        *((name, pa.float64()) for name in _COSTS + SHARES + _PATH),
        *((name, pa.list_(pa.float64())) for name in FLIGHT_TIMES),
    ]
)
