"""Runs the program under a cap on memory and processor time."""

import resource
import subprocess
import sys

from support.calve import BINARY

CPU_SECONDS = 100
SANITIZED = b"__asan_init" in BINARY.read_bytes()  # Its own bookkeeping takes more than any limit here.


def capped(calve, *args, most_mib):
    """The exit status and standard error of a run that keeps within `most_mib` of resident memory."""
    peak = calve.folder.parent / "peak"
    result = subprocess.run(
        [sys.executable, "-S", "-c", PEAK_OF_CHILD, peak, BINARY, "--threads", "2", *map(str, args)],
        cwd=calve.folder,
        env=calve.env,
        capture_output=True,
        text=True,
        check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS)),
    )
    assert SANITIZED or int(peak.read_text()) <= most_mib * 1024
    return result.returncode, result.stderr


# A child's peak starts from its parent's size, so a small process stands between.
PEAK_OF_CHILD = """
import os, sys
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[2], sys.argv[2:]), 0)
open(sys.argv[1], "w").write(str(usage.ru_maxrss))
sys.exit(os.waitstatus_to_exitcode(status))
"""
