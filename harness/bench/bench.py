"""`make bench [ONLY=name]`: each figure beside its yardstick, from the same run."""

import sys

import primitives
import stacks

BENCHMARKS = {"primitives": primitives.measure, "stacks": stacks.measure}

for name in sys.argv[1:] or BENCHMARKS:
    if name not in BENCHMARKS:
        sys.exit(f"error: ONLY={name} is no benchmark. Use one of: {', '.join(BENCHMARKS)}.")
    for title, table in BENCHMARKS[name]():
        print(f"{title}\n{table.round(3).to_string()}\n", flush=True)
