"""What each shell offers, asked of the shell itself."""

import subprocess

import pytest

from support.calve import ROOT

# Each is given the script's path and the words so far, and prints the offers.
ASK = {
    "bash": 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _calve; printf "%s\\n" "${COMPREPLY[@]}"',
    # Outside its line editor zsh cannot complete, so the three functions that the script calls only print.
    "zsh": 'compdef() { :; }; _files() { :; }; compadd() { shift; print -l -- ${(M)@:#$words[-1]*}; }; source "$0"; '
    'words=("$@"); CURRENT=$#; _calve',
    "fish": 'source $argv[1]; complete --do-complete "$argv[2..]"',
}
CASES = [
    ("calve in", ["ingest"]),
    ("calve --warehouse w sc", ["scan"]),
    ("calve stream re", ["reset"]),
    ("calve stream reset db.t --str", ["--stream"]),
    ("calve ingest a --checkpoint-", ["--checkpoint-interval", "--checkpoint-rows"]),
    ("calve scan db.t --ware", ["--warehouse"]),
    ("calve ingest --mode ", ["append", "overwrite"]),
    ("calve ingest sc", []),
]


def install_shells():
    script = """source tools/environment.sh; folder=$(cache_folder shells "$0")
        once "$folder" create_environment "$0" "$folder"; echo "$folder" """
    command = ["bash", "-ec", f"root=$PWD; {script}", "tests/cli/shells.yml"]
    return subprocess.check_output(command, cwd=ROOT, text=True).strip()


@pytest.mark.parametrize("shell", ["bash", *(pytest.param(name, marks=pytest.mark.slow) for name in ("zsh", "fish"))])
def test_offers(calve, shell):
    script = calve.write("completions", calve.run("completion", shell).stdout)
    program = shell if shell == "bash" else f"{install_shells()}/bin/{shell}"
    for line, expected in CASES:
        command = [program, "-c", ASK[shell], *["--"][: shell == "fish"], script, *line.split(" ")]
        done = subprocess.run(command, cwd=calve.folder, env=calve.env, capture_output=True, text=True, check=True)
        assert (done.stdout.split(), done.stderr) == (expected, ""), line


def test_unknown_shell(calve):
    assert "bash, zsh and fish" in calve.run("completion", "csh", status=2).stderr
