"""The `rtlens` command, which replaces this process with the bundled program.

It is outside the package so that it starts without importing NumPy or loading librtlens.
"""

import os
import signal
import sys


def main() -> None:
    # Python ignores these signals, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "rtlens", "prefix", "bin", "rtlens")
    os.execv(program, [program, *sys.argv[1:]])
