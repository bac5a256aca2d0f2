"""What it takes to start the programs beside Calve, and to talk to them."""

import json
import select
import socket
import subprocess

from support.calve import HANG_SECONDS


def free_ports(count: int) -> list[int]:
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


def output_of(*command, **options) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, f"{command[0]} failed: {done.stdout}{done.stderr}"
    return done.stdout


def ask(process: subprocess.Popen, request: dict) -> str:
    """Sends a line of JSON, and returns the line that answers it: empty if the process died, or hung and was killed."""
    print(json.dumps(request), file=process.stdin, flush=True)
    if not select.select([process.stdout], [], [], HANG_SECONDS)[0]:
        process.kill()
    return process.stdout.readline()
