"""Runs a command, and prints its wall seconds, CPU seconds and peak resident bytes.

This is a process of its own, and a small one, because Linux starts a child's peak memory at its parent's.
"""

import os
import sys
import time

if __name__ == "__main__":
    started = time.perf_counter()
    output_to_stderr = [(os.POSIX_SPAWN_DUP2, 2, 1)]
    child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=output_to_stderr)
    _, status, usage = os.wait4(child, 0)
    print(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)
    sys.exit(os.waitstatus_to_exitcode(status))
