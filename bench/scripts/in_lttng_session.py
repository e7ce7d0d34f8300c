"""Run a command while LTTng records its scope:* tracepoints to memory.

The session is of a private daemon, in the current folder, which leaves the kernel alone.
"""

import os
import signal
import subprocess
import sys
from pathlib import Path


def main() -> int:
    folder = str(Path.cwd())
    os.environ |= {"LTTNG_HOME": folder, "LTTNG_UST_REGISTER_TIMEOUT": "-1"}
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    with subprocess.Popen(["lttng-sessiond", "--no-kernel", "--sig-parent", "--load", folder]) as daemon:
        try:
            if not signal.sigtimedwait([signal.SIGUSR1], 60):
                sys.exit("LTTng's session daemon did not start")
            for words in (
                ["create", "--snapshot", "--output", folder],
                ["enable-event", "--userspace", "scope:*"],
                ["start"],
            ):
                subprocess.run(["lttng", "--no-sessiond", "--quiet", *words], check=True)
            return subprocess.run(sys.argv[1:]).returncode
        finally:
            daemon.terminate()


if __name__ == "__main__":
    sys.exit(main())
