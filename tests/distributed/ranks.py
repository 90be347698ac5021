"""What the tests' ranks run: each line of a file is a command, whose outcome every rank notes.

Starting MPI takes longer than most of these solves, so one job serves many.
"""

import io
import json
import logging
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from mpi4py import MPI
from petsc4py import PETSc

from mdp_engine.cli.app import run
from mdp_engine.support.kernels import Kernel


def outcome(words, petsc_options):
    stdout, stderr, logger = io.StringIO(), io.StringIO(), logging.getLogger("mdp_engine")
    logger.handlers = [logging.StreamHandler(stderr)]
    PETSc.Options().insertString(petsc_options)
    with redirect_stdout(stdout), redirect_stderr(stderr):
        status = run([*words, "--distributed"])
    for name in petsc_options.split()[::2]:
        PETSc.Options().delValue(name)
    told = [
        line
        for line in stderr.getvalue().splitlines()
        if not line.startswith(("Compiling", "Solving:", "Evaluating:"))
    ]
    return status, stdout.getvalue(), "\n".join(told)


Kernel.always = False  # Their work would add up to compiling, which takes longer than all of them.
commands, results = map(Path, sys.argv[1:])
for command in json.loads(commands.read_text()):
    everyone = MPI.COMM_WORLD.gather(outcome(*command))
    if everyone:
        with results.open("a") as file:
            print(json.dumps(everyone), file=file)
