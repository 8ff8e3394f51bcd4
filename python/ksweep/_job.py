"""Runs one sweeping command to its end, and never leaves it behind."""

import json
import signal
import subprocess
import sys
from collections.abc import Iterable
from os import getpid

from ksweep._program import Error, environment
from ksweep._progress import ProgressBar

# The statuses of a run that has left a result file: done, trials have failed, and work remains.
WITH_RESULTS = (0, 1, 75)

# This becomes the command, which then gets SIGTERM when the caller dies (PR_SET_PDEATHSIG).
# `preexec_fn` could do the same, but may deadlock in a program that has threads.
TIE_TO_CALLER = """
import ctypes, os, signal, sys
ctypes.CDLL(None).prctl(1, signal.SIGTERM)
if os.getppid() == int(sys.argv[1]):
    os.execv(sys.argv[2], sys.argv[2:])
"""


class Listener:
    """Reads what a command writes to standard error under `--events`."""

    def __init__(self, bar: ProgressBar) -> None:
        self.bar = bar
        self.ended = False
        self.messages: list[str] = []

    def read(self, lines: Iterable[str]) -> None:
        for line in lines:
            # Other lines are errors from before the run, or a launcher's messages.
            event = json.loads(line) if line.startswith('{"event":') else {"event": "other"}
            if event["event"] == "progress":
                self.bar.show(event["done"], event["text"])
            elif event["event"] == "end":
                self.ended = True
            else:
                message = f"ksweep: {event['text']}" if "text" in event else line.rstrip()
                self.messages.append(message)
                self.bar.say(message)


def run_job(command: list[str], variables: dict[str, str], progress: bool) -> None:
    listener = Listener(ProgressBar(progress))
    # In a session of its own, the job gets a terminal's Ctrl-C only once, from here. A launcher
    # such as srun may have passed a descriptor by which the job reaches the other ranks.
    with subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", TIE_TO_CALLER, str(getpid()), *command],
        env=variables | environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
        close_fds=False,
    ) as job:
        assert job.stderr is not None
        try:
            listener.read(job.stderr)
        except BaseException:
            # ksweep brings the file up to date on this signal, and mpirun passes it on.
            job.send_signal(signal.SIGUSR1)
            listener.read(job.stderr)
            raise
        finally:
            listener.bar.clear()
    if job.returncode not in WITH_RESULTS or (job.returncode != 0 and not listener.ended):
        raise Error("\n".join(listener.messages) or f"ksweep ended with status {job.returncode}")
