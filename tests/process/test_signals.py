"""Real signals and forks, in child processes. A child says when it is ready, and is never timed."""

import os
import select
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest

from tests.support import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs POSIX signals, and fork")
PATIENCE = 60  # for a failure only: the work that is interrupted would take far longer

START = """
import ctypes, os, signal, sys, threading, time
signal.signal(signal.SIGINT, signal.default_int_handler)
handler = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_int)(("PyOS_getsig", ctypes.pythonapi))
PYTHONS = handler(signal.SIGINT)

def say(word, out=os.dup(1)):
    os.write(out, f"{word}\\n".encode())

def wait(condition):
    while not condition():
        time.sleep(0.001)

def ready_when(condition):
    threading.Thread(target=lambda: (wait(condition), say("ready")), daemon=True).start()

def has_the_signal():
    return handler(signal.SIGINT) != PYTHONS

def running(name, seconds=0.0):
    '''True once the main thread has spent this much processor time with that function innermost.'''
    main, since = threading.main_thread().ident, []
    def condition():
        if name in (lambda code: f"{code.co_filename}:{code.co_name}")(sys._current_frames()[main].f_code):
            since.append(time.clock_gettime(time.pthread_getcpuclockid(main)))
            return since[-1] - since[0] >= seconds
    return condition
"""
FORMS = """
import numpy as np, dualforms as dfm

def form(n):
    X = np.random.default_rng(0).normal(size=(n, 5))
    return dfm.dual(dfm.svm(X, X[:, 0] * 1000 % 1 > 0.5, dfm.kernels.RBF(0.5), C=100))

def for_ever(solve, *args, **options):
    '''One signal is sent. However late it comes, it finds a solve, and if it is lost the child is stuck.'''
    while True:
        solve(*args, **options)

ENDLESS = {
    "OSQP": dict(max_iter=10**9, eps_abs=1e-300, eps_rel=0, adaptive_rho=False),
    "SCS": dict(max_iters=10**9, eps_abs=0, eps_rel=0),
}
"""


@contextmanager
def child(code, *args, cwd=ROOT):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    command = [sys.executable, "-c", START + code, *args]
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    with subprocess.Popen(command, cwd=cwd, env=env, text=True, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # the group is the child's own


def next_word(process):
    """A child that has lost the signal would never speak again."""
    assert select.select([process.stdout], [], [], PATIENCE)[0], "the child is stuck"
    word = b""
    while (byte := os.read(process.stdout.fileno(), 1)) not in b"\n":
        word += byte
    return word.decode() or process.stderr.read()


def press_ctrl_c(process):
    """As a terminal does: to the child and its workers."""
    assert next_word(process) == "ready"
    os.killpg(process.pid, signal.SIGINT)


@pytest.fixture(scope="module")
def solving():
    """One child for all the solvers, since importing cvxpy costs more than they do."""
    code = """
for line in sys.stdin:
    try:
        exec(line)
        say("finished")
    except KeyboardInterrupt:
        say("interrupted" if not has_the_signal() and sys.stdout is sys.__stdout__ else "left changed")
"""
    with child(FORMS + code) as process:
        yield process


CASES = {
    "OSQP with options": "ready_when(has_the_signal); form(100).solve('OSQP', **ENDLESS['OSQP'])",
    "SCS": "ready_when(running('scs/__init__.py:solve', 0.02)); form(100).solve('SCS', **ENDLESS['SCS'])",
    "SCS in its setup": (
        "ready_when(running('scs/__init__.py:__init__', 0.02)); for_ever(form(500).solve, 'SCS', max_iters=1)"
    ),
    "ECOS at its start": "ready_when(has_the_signal); for_ever(form(200).solve, 'ECOS')",
    "Clarabel": "ready_when(running('clarabel_conif.py', 0.02)); for_ever(form(200).solve, 'CLARABEL')",
    "HiGHS": "ready_when(running('highs', 0.02)); for_ever(form(100).solve, 'HIGHS')",
    "SMO": "ready_when(running('dualforms/solvers/', 0.02)); for_ever(dfm.solve, form(300).problem, 'smo')",
    "OSQP in another thread": (
        "ready_when(has_the_signal); "
        "threading.Thread(target=form(100).solve, args=['OSQP'], kwargs=ENDLESS['OSQP']).start(); "
        "time.sleep(1e4)"
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_ctrl_c_ends_the_solve(solving, case):
    for name, module in ("ECOS", "ecos"), ("HiGHS", "highspy"):
        if case.startswith(name):
            pytest.importorskip(module)
    print(CASES[case], file=solving.stdin, flush=True)
    press_ctrl_c(solving)
    assert next_word(solving) == "interrupted"


def test_a_child_forked_during_a_solve_can_solve():
    code = """
from functools import cached_property
from threadpoolctl import threadpool_info
from dualforms._core.blas import serial_blas
from dualforms.gram import Gram

shared = form(30)
shared.solve("OSQP")
before = [library["num_threads"] for library in threadpool_info()]

def work():
    for member in vars(Gram).values():  # as if it were computing each
        if isinstance(member, cached_property) and hasattr(member, "lock"):
            member.lock.acquire()
    with serial_blas():
        shared.solve("OSQP", **ENDLESS["OSQP"])

threading.Thread(target=work, daemon=True).start()
wait(has_the_signal)
if not os.fork():
    same = [library["num_threads"] for library in threadpool_info()] == before
    same = same and not has_the_signal() and sys.stdout is sys.__stdout__
    say(f"{same} {shared.solve('OSQP').verdict} {form(20).solve('OSQP').verdict}")
    os._exit(0)
os.wait()
"""
    with child(FORMS + code) as process:
        assert next_word(process) == "True optimal optimal"


IMPORTING = """
class Slow:
    def find_spec(self, name, *_):
        if name == "numpy":
            try:
                say("ready")
                time.sleep(1e4)
            except KeyboardInterrupt:
                %s
sys.meta_path.insert(0, Slow())
"""
WORKERS = """
import multiprocessing, psutil
def workers_are_importing():
    used = [psutil.Process(each.pid).cpu_times().user for each in multiprocessing.active_children()]
    return len(used) == 2 and min(used) > 0.1
ready_when(workers_are_importing)
"""
COMMANDS = {
    "in an import": (IMPORTING % "raise", "--help"),
    "in an import that hides it": (IMPORTING % "raise ImportError from None", "--help"),
    "in an import that swallows it": (IMPORTING % "time.sleep(1e4)", "--help"),
    "waiting for input": ("ready_when(running('_limited'))", "fit - -o m"),
    "with workers starting": (WORKERS, "fit data --cv --jobs 2 -o m"),
}


@pytest.mark.parametrize("case", COMMANDS)
def test_ctrl_c_ends_the_command_with_one_line(tmp_path, case):
    setup, command = COMMANDS[case]
    (tmp_path / "data").write_text("".join(f"{k % 37}.5,{k % 11},{k % 2}\n" for k in range(999)))
    code = f"{setup}\nimport runpy\nrunpy.run_module('dualforms', run_name='__main__')"
    with child(code, *command.split(), cwd=tmp_path) as process:
        press_ctrl_c(process)
        assert process.wait(PATIENCE) == 2
        errors = process.communicate(timeout=PATIENCE)[1].splitlines()
    assert [line for line in errors if not line.startswith("Note:")] == ["Error: Interrupted."]
    assert [path.name for path in tmp_path.iterdir()] == ["data"]
