"""The `ksweep` command of an installed package."""

import os
import signal
import sys

from ksweep._program import PROGRAM, environment


def main() -> None:
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execve(PROGRAM, ["ksweep", *sys.argv[1:]], environment())


if __name__ == "__main__":
    main()
