"""The `karush` command, which is the Rust program itself."""

import signal
import sys

from karush import _native


def main() -> int:
    """Run the command line, and return its exit status."""
    # Python's handler would only note Ctrl-C for later. The program installs its own where it needs one.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.command(["karush", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
