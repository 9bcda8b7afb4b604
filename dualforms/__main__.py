"""`dualforms` and `python -m dualforms`. Ctrl-C is taken over first, before anything slow is imported."""

import os
import signal
import socket
import sys
import threading
import time

ERROR = 2
# After Ctrl-C the command has this long to tidy up. Compiled code may not notice it for minutes.
GRACE_SECONDS = 2.0
_interrupted = threading.Lock()  # taken by the first to see Ctrl-C, and never released


def run() -> None:
    """Run the command. Ctrl-C ends it with one line and status 2, whatever it is doing."""
    is_ours = signal.getsignal(signal.SIGINT) is signal.default_int_handler  # a background job ignores it
    try:
        if is_ours and not os.environ.get("DUALFORMS_TRACEBACK"):
            _take_over_ctrl_c()
        from dualforms.cli import main

        main(prog_name="dualforms")
    finally:
        if _interrupted.locked():  # libraries swallow KeyboardInterrupt, or turn it into another error
            sys.exit(ERROR)


def _take_over_ctrl_c() -> None:
    signal.signal(signal.SIGINT, _interrupt)
    signals, wakeup = socket.socketpair()
    wakeup.setblocking(False)
    signal.set_wakeup_fd(wakeup.detach(), warn_on_full_buffer=False)
    threading.Thread(target=_watch, args=[signals], daemon=True).start()


def _interrupt(*_: object) -> None:
    _announce()
    raise KeyboardInterrupt


def _announce() -> None:
    """Say it once. What libraries go on to print about being interrupted is dropped."""
    if _interrupted.acquire(blocking=False) and sys.stderr:
        try:
            os.write(2, b"\nError: Interrupted.\n" if os.isatty(2) else b"Error: Interrupted.\n")
        finally:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def _watch(signals: socket.socket) -> None:
    """Python's handler waits for compiled code to return, but this thread hears of the signal at once."""
    while signal.SIGINT not in signals.recv(64):
        pass
    time.sleep(GRACE_SECONDS)
    try:
        _announce()
        if multiprocessing := sys.modules.get("multiprocessing"):  # an import could wait on the main thread
            for worker in multiprocessing.active_children():
                worker.terminate()
    finally:
        os._exit(ERROR)


if __name__ == "__main__":
    run()
