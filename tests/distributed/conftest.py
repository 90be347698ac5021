"""Real MPI jobs on this machine. Without PETSc, the tests that need one are skipped."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import pytest

PATIENCE = 240
"""In seconds. A job that takes longer has hung."""
YIELDING = {"MPIR_CVAR_CH4_PROGRESS_THROTTLE": "1", "MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT": "20"}
"""A rank of MPICH that waits would otherwise spin on the core that another needs."""


class Ran(NamedTuple):
    status: int
    stdout: str
    stderr: str


class Mpi:
    def __init__(self, launcher):
        self.launcher = launcher

    def start(self, ranks, *words, **keywords):
        command = [self.launcher, "-n", str(ranks), sys.executable, *map(str, words)]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, text=True, env=os.environ | YIELDING, **pipes, **keywords)

    def finish(self, job):
        try:
            printed = job.communicate(timeout=PATIENCE)
        finally:
            job.terminate()  # mpiexec passes this on to its ranks, which would outlive a kill.
        return Ran(job.returncode, *printed)

    def python(self, ranks, *words, **keywords):
        return self.finish(self.start(ranks, *words, **keywords))

    def commands(self, ranks, lines, folder):
        """What the first rank makes of each command line. The others must end alike, and in silence.

        A line may begin with PETSc's options and a semicolon.
        """
        listed, results = folder / "commands.json", folder / f"results-{ranks}.jsonl"
        parts = (line.rpartition(";") for line in lines)
        listed.write_text(json.dumps([(shlex.split(line), options) for options, _, line in parts]))
        results.write_text("")
        ran = self.python(ranks, Path(__file__).with_name("ranks.py"), listed, results, cwd=folder)
        outcomes = list(map(json.loads, results.read_text().splitlines()))
        assert ran.status == 0, f"at {lines[len(outcomes) :][:1]}: {ran.stderr}"
        for line, (first, *others) in zip(lines, outcomes, strict=True):
            assert others == [[first[0], "", ""]] * (ranks - 1), line
        return {line: Ran(*everyone[0]) for line, everyone in zip(lines, outcomes, strict=True)}


@pytest.fixture(scope="session")
def mpi():
    launcher = shutil.which("mpiexec", path=os.pathsep.join([str(Path(sys.executable).parent), os.defpath]))
    if not (find_spec("petsc4py") and find_spec("mpi4py") and launcher):
        pytest.skip("it needs petsc4py, mpi4py and mpiexec: see docs/distributed.md")
    return Mpi(launcher)
