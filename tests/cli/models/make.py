"""Writes the data here, and has the real programs train on them: `python make.py`, in this folder.

The models are those of Debian's libsvm-tools 3.24 and liblinear-tools 2.3.0, and for what that
lacks, of PyPI's liblinear-official 2.50.
"""

import subprocess

import numpy as np
from liblinear import liblinearutil

# No nu n is whole, which would leave the offsets open.
LIBSVM = {
    "c_svc": "-s 0 -c 3 three.data",
    "nu_svc": "-s 1 -n 0.43 three.data",
    "nu_svc_linear": "-s 1 -t 0 -n 0.55 two.data",
    "one_class": "-s 2 -n 0.33 two.data",
    "epsilon_svr": "-s 3 -c 3 -p 0.2 curve.data",
    "nu_svr": "-s 4 -c 3 -n 0.43 curve.data",
}
TIGHT = "-c 2 -e 1e-7"
LIBLINEAR = {
    **{f"linear_{s}": f"-s {s} {TIGHT} -B 2 -w-1 3 two.data" for s in (0, 1, 2, 3, 5, 6, 7)},
    **{f"linear_{s}": f"-s {s} {TIGHT} -B 1 -p 0.2 curve.data" for s in (11, 12, 13)},
    "linear_rest": f"-s 2 {TIGHT} -w7 3 three.data",
    "linear_loose": "-s 0 -c 100 -e 0.01 -B 1 far.data",
    "linear_joint": "-s 4 three.data",
}
NEWER = {"linear_21": ("-s 21 -n 0.3 -e 1e-7", "far"), "linear_free": (f"-s 0 {TIGHT} -B 1 -R", "two")}


def write(name, X, y):
    with open(f"{name}.data", "w") as file:
        for row, target in zip(X.round(2).tolist(), y, strict=True):
            print(target, *(f"{j}:{value}" for j, value in enumerate(row, 1) if value), file=file)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    codes = np.arange(30) % 3
    X = rng.normal(size=(30, 3)) + 1.5 * np.eye(3)[codes]
    X[27:] = X[:3]
    write("three", X, np.array([7, -2, 4])[codes])
    write("two", X, np.where(codes == 1, 2, -1))
    write("far", X + 10, np.where(codes == 1, 2, -1))
    write("curve", X, (np.sin(X[:, 0]) + X[:, 1] + 0.3 * rng.normal(size=30)).round(2))
    for program, models in (("svm-train", LIBSVM), ("liblinear-train", LIBLINEAR)):
        for name, options in models.items():
            subprocess.run([program, "-q", *options.split(), f"{name}.model"], check=True)
    for name, (options, data) in NEWER.items():
        model = liblinearutil.train(*liblinearutil.svm_read_problem(f"{data}.data"), f"-q {options}")
        liblinearutil.save_model(f"{name}.model", model)
