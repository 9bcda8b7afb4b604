"""What a new process pays: `dualforms fit heart_scale`, with numba's cache full and with it empty.

python benchmarks/starting.py [CHECKOUT ...]

Each CHECKOUT is a folder that holds another version of the package. The figures are processor seconds.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent.parent
REPEATS = 3


def seconds(checkout, folder):
    data = Path(os.environ["DUALFORMS_DATA"]).resolve() / "heart_scale"
    env = os.environ | {"PYTHONPATH": str(checkout), "NUMBA_CACHE_DIR": f"{folder}/numba"}
    env |= {"PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-m", "dualforms", "fit", data, "-o", "model.npz"]
    before = sum(os.times()[2:4])
    subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)
    return sum(os.times()[2:4]) - before


def main():
    print(f"{'first':>6} {'later':>6}  checkout")
    for checkout in [HERE, *(Path(name).resolve() for name in sys.argv[1:])]:
        with tempfile.TemporaryDirectory() as folder:
            first = seconds(checkout, folder)
            later = min(seconds(checkout, folder) for _ in range(REPEATS))
        print(f"{first:6.2f} {later:6.2f}  {checkout.name}")


if __name__ == "__main__":
    main()
