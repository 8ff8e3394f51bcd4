"""Keeps a `ksweep serve` process, which runs this interpreter's sweeps and ends with it."""

import atexit
import json
import os
import secrets
import select
import shutil
import signal
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ksweep._caller import Caller
from ksweep._program import PROGRAM, Error, environment
from ksweep._progress import ProgressBar

BAD_INPUT, WORK_REMAINS = 2, 75


class Server:
    def __init__(self, options: list[str], variables: dict[str, str]) -> None:
        self.started_with = (options, variables)
        self.owner = os.getpid()
        self.folder: Path | None = None
        """It is temporary, and the server removes it even if the interpreter is killed."""
        self.unread = b""
        self.messages: list[str] = []
        self.bar = ProgressBar(False)
        name = f"ksweep-{secrets.token_hex(16)}"
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind("\0" + name)
        self.listener.listen()
        # In a session of its own, the server gets a terminal's Ctrl-C only once, from here. A
        # launcher such as srun may have passed a descriptor by which it reaches the other ranks.
        self.process = subprocess.Popen(
            [PROGRAM, "serve", f"--parent={self.owner}", *options],
            env=variables | {"KSWEEP_CALLER": name},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
            close_fds="--alone" in options,
        )
        try:
            ready = self.await_event("ready", None)
        except BaseException:
            self.process.terminate()
            self.close()
            raise
        self.folder = Path(ready["folder"])
        self.in_job: bool = ready["in_job"]
        self.rank: int = ready["rank"]

    def sweep(self, words: list[str], bar: ProgressBar, caller: Caller) -> int:
        """Runs a command to its end, and returns its status."""
        self.messages, self.bar = [], bar
        assert self.process.stdin is not None
        request = {"folder": os.getcwd(), "words": [words[0], "--events", *words[1:]]}
        try:
            with suppress(BrokenPipeError):
                self.process.stdin.write(json.dumps(request).encode() + b"\n")
            return int(self.await_event("exit", caller)["status"])
        except BaseException:
            # ksweep brings the file up to date on this signal, and then ends.
            self.process.send_signal(signal.SIGUSR1)
            self.close()
            raise
        finally:
            bar.clear()

    def error(self, status: int) -> Error:
        errors = [line for line in self.messages if line.startswith("ksweep: error")]
        silent = f"ksweep ended with status {status}" + (" on rank 0" if self.folder else "")
        return Error(
            "\n".join(self.messages[self.messages.index(errors[0]) :] if errors else self.messages)
            or silent
        )

    def await_event(self, wanted: str, caller: Caller | None) -> dict[str, Any]:
        assert self.process.stderr is not None
        sources: list[Any] = [self.process.stderr, *([self.listener] if caller else [])]
        while True:
            while b"\n" in self.unread:
                line, self.unread = self.unread.split(b"\n", 1)
                event = self.take(line.decode(errors="replace"))
                if event["event"] == wanted:
                    return event
            poller = select.poll()
            for source in sources:
                poller.register(source, select.POLLIN)
            ready = dict(poller.poll())
            if self.process.stderr.fileno() in ready:
                if not (more := self.process.stderr.read(65536)):
                    raise self.error(self.process.wait())
                self.unread += more
            elif caller:
                self.answer(caller)

    def answer(self, caller: Caller) -> None:
        with self.listener.accept()[0] as connection:
            try:
                caller.answer(connection)
            except BaseException:
                # The signal must come before the executor finds its connection closed.
                self.process.send_signal(signal.SIGUSR1)
                raise

    def take(self, line: str) -> dict[str, Any]:
        # Other lines are errors from before the run, or a launcher's messages.
        event: dict[str, Any] = (
            json.loads(line) if line.startswith('{"event":') else {"event": "other"}
        )
        if event["event"] == "progress":
            self.bar.show(event["done"], event["text"])
        elif event["event"] in ("message", "other"):
            self.messages.append(f"ksweep: {event['text']}" if "text" in event else line.rstrip())
            self.bar.say(self.messages[-1])
        return event

    def close(self) -> None:
        if self.owner != os.getpid() or self.listener.fileno() < 0:
            return
        self.listener.close()
        # A forked copy of this interpreter may hold the pipe open, so the end is an empty line.
        with suppress(BrokenPipeError):
            self.process.communicate(b"\n")
        if self.folder:
            shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def usable(self) -> bool:
        return self.owner == os.getpid() and self.process.poll() is None


# One that joins the launcher's job if there is one, and one that never does.
_idle: dict[bool, Server] = {}


@atexit.register
def close_all() -> None:
    while _idle:
        _idle.popitem()[1].close()


@contextmanager
def server(
    options: list[str], *, alone: bool, variables: Mapping[str, str] = {}
) -> Iterator[tuple[Server, Path]]:
    """Lends a server, with an empty folder. Another thread, or a nested call, gets its own."""
    wanted = ([*options, *(["--alone"] if alone else [])], environment() | dict(variables))
    lent = _idle.pop(alone, None)
    try:
        # A rank can join its job only once, so that server stays when the variables change.
        if not (
            lent
            and lent.usable
            and (lent.started_with == wanted or (lent.in_job and lent.started_with[0] == wanted[0]))
        ):
            old, lent = lent, Server(*wanted)
            if old:
                old.close()
        folder = Path(tempfile.mkdtemp(dir=lent.folder))
        try:
            yield lent, folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
    finally:
        if lent and _idle.setdefault(alone, lent) is not lent:
            lent.close()
