"""Reading a million-cell numeric CSV, beside pandas: processor time and peak memory.

python benchmarks/reading.py
"""

import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd

from dualforms.data import read

CELLS = 10**6


def tables():
    """A name, a frame, and the options with which to write it."""
    rng = np.random.default_rng(0)

    def frame(columns, values=lambda shape: rng.normal(size=shape), labels=(0, 1)):
        rows = CELLS // columns
        table = pd.DataFrame(values((rows, columns - 1))).add_prefix("x")
        return table.assign(label=rng.choice(labels, rows))

    six = {"float_format": "%.6f"}
    yield "50 columns, 17 digits", frame(50), {}
    yield "50 columns, 6 decimals", frame(50), six
    yield "50 columns, tabs, no header", frame(50), six | {"sep": "\t", "header": False}
    yield "50 columns, text labels", frame(50, labels=("no", "yes")), six
    yield "50 columns, whole numbers", frame(50, lambda shape: rng.integers(256, size=shape)), {}
    yield "10 columns", frame(10), six
    yield "1,000 columns", frame(1000), six


def cost(work):
    seconds = []
    for _ in range(3):
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(seconds), peak / 2**20


def main():
    print(
        f"{'table':30} {'ours, s':>8} {'pandas':>7} {'ratio':>6} {'ours, MiB':>10} {'pandas':>7} {'ratio':>6}"
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name, table, options in tables():
            table.to_csv(path, index=False, **options)
            layout = {"sep": options.get("sep", ","), "header": 0 if options.get("header", True) else None}
            seconds, memory = cost(lambda: read(path))
            peer, peer_memory = cost(lambda layout=layout: pd.read_csv(path, **layout).to_numpy())
            print(
                f"{name:30} {seconds:8.3f} {peer:7.3f} {seconds / peer:6.1f} "
                f"{memory:10.0f} {peer_memory:7.0f} {memory / peer_memory:6.1f}"
            )


if __name__ == "__main__":
    main()
