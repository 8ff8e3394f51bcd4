"""Shows a sweep's events on standard error."""

import math
import shutil
import sys
import time

BAR_WIDTH = 20
LOG_INTERVAL_S = 30


class ProgressBar:
    """One line that is redrawn in a terminal or a notebook, and an occasional line in a log."""

    def __init__(self, visible: bool, expected: tuple[str, ...] = ()) -> None:
        """A message that holds one of the texts in `expected` is no news."""
        self.visible, self.expected = visible, expected
        self.terminal = sys.stderr.isatty()
        self.redraws = self.terminal or "ipykernel" in sys.modules
        self.drawn = 0
        self.due_s = time.monotonic() + LOG_INTERVAL_S

    def show(self, done: float | None, text: str) -> None:
        if not self.visible:
            return
        if self.redraws:
            filled = math.floor((done or 0) * BAR_WIDTH)
            line = f"[{'#' * filled:.<{BAR_WIDTH}}] {text}"
            # A carriage return goes back only one line, so the text must not wrap.
            line = line[: shutil.get_terminal_size().columns - 1] if self.terminal else line
            print("\r" + line.ljust(self.drawn), end="", file=sys.stderr, flush=True)
            self.drawn = len(line)
        elif time.monotonic() >= self.due_s:
            self.due_s = time.monotonic() + LOG_INTERVAL_S
            self.say(f"ksweep: {text}")

    def say(self, line: str) -> None:
        """Warnings are shown even when the progress is not."""
        if any(text in line for text in self.expected):
            return
        if self.visible or line.startswith("ksweep: warning"):
            self.clear()
            print(line, file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self.drawn:
            print("\r" + " " * self.drawn + "\r", end="", file=sys.stderr, flush=True)
        self.drawn = 0
