"""Bad input, goals that are not distributed, killed ranks and checkpoints, on real ranks."""

import json
import os
import signal
import time
import zipfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest

import mdp_engine

RULES = "kind: rules\ndiscount: 0.9\nvariables: {n: 0..89}\n"
FILES = {
    "last.yaml": RULES + "actions: {go: {reward: 1, next: {n: n + 1}}}",
    "several.yaml": RULES + "actions: {go: {reward: 1 / (n % 40 - 35)}}",
    "reached.yaml": RULES + "start: {n: 80}\nactions: {go: {reward: 1, next: {n: n + 1}}}",
    "free.yaml": RULES.replace("0.9", "1")
    + "terminal: n == 0\nactions: {go: {reward: -(n < 89), next: {n: n - 1}}}",
    "typo.yaml": RULES + "actions: {go: {rewrad: 1}}",
    "other.txt": "mine",
}
REFUSALS = {
    "solve last.yaml": "in state '89', action 'go'",
    "solve several.yaml": "in state '35'",
    "solve reached.yaml": "in state '89', action 'go'",
    "solve typo.yaml": "did you mean 'reward'",
    "solve missing.yaml": "there is no such file",
    "solve racing --sweps 3": "No such option",
    "solve -": "a pipe reaches only one",
    "solve chances.npz": "the probabilities of state 'first=20,second=20'",
    "solve beyond.npz": "its outcomes do not fit",
    "solve flipped.npz": "Bad CRC-32",
    "solve cut.npz": "damaged",
    "solve cut.umb": "damaged",
    "solve free.yaml": "'go' in state '89' does not",
    "solve gambler": "needs every step to cost something",
    "solve toll-queue": "'average' is not distributed",
    "solve pig": "a game is not distributed",
    "solve aima-4x3 --reach '(4,3)'": "--reach is not distributed",
    "solve racing --exact": "PETSc works in doubles",
    "solve racing --method value": "--method is not distributed",
    "solve racing --sweeps 0": "--sweeps is not distributed",
    "solve racing --trace": "--trace is not distributed",
    "solve racing --temperature 1": "--temperature is not distributed",
    "solve racing --plot a.png": "--plot is not distributed",
    "solve racing --compare discount=0.5,0.9": "--compare is not distributed",
    "solve racing -o lab": "cannot be written as 'lab'",
    "solve racing --save other.txt": "end its name in .json or .csv",
    "solve racing --save mine.csv": "will not be overwritten",
    "solve racing --save nowhere/values.csv": "cannot write",
    "solve racing --checkpoint other.txt": "cannot keep a checkpoint",
    "solve racing --checkpoint mine": "is not a checkpoint",
    "solve tandem-queue --limit states=140": "limit on states: 147",
    "solve tandem-queue --set room=100000": "limit on states: 3,333,400,001",
    "evaluate inventory --policy 'order(stock - 6 if stock > 11 else 0)'": "in state 'stock=12",
    "solve tandem-queue --set room=4e9 --limit states=1e30 --limit transitions=1e30": "--with-64-bit-indices",
    "evaluate racing --policy cool=fast,warm=walk": "does not offer the action 'walk'",
    "-ksp_type nonsense;solve racing": "nonsense",
}
WITHIN_EACH_RANKS_LIMIT = [
    "solve tandem-queue --limit states=160 --limit transitions=3000",
    "solve queue.npz --limit states=160 --limit transitions=3000 --limit bytes=100000",
    "solve dyna-maze --limit states=20 --limit transitions=80",
]
CHECKPOINTS = [
    "solve tandem-queue --checkpoint kept --save first.json",
    "solve tandem-queue --checkpoint kept --set room=20 --tolerance 1e-9 --save second.csv",
    "solve tandem-queue --checkpoint kept --discount 0.98",
    "solve tandem-queue --checkpoint kept --set room=21",
    "solve dearer.yaml --checkpoint kept",
    "evaluate tandem-queue --checkpoint kept --policy 'serve(1,0)'",
    "evaluate tandem-queue --checkpoint kept --policy 'serve(0,1)'",
]


def changed(name, key, value):
    arrays = dict(np.load("queue.npz"))
    arrays[key][-1] = value
    np.savez(name, **arrays)


@pytest.fixture(scope="module")
def folder(mpi, tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("faults")):
        for name, text in FILES.items():
            Path(name).write_text(text)
        Path("mine").mkdir()
        for name in ("mine.csv", "mine/optimal.values"):
            Path(name).write_text("mine")
        queue = Path(mdp_engine.load("tandem-queue").path).read_text()
        Path("dearer.yaml").write_text(queue.replace("0.4 *", "0.41 *"))
        for ending in ("npz", "umb"):
            mdp_engine.convert("tandem-queue", f"queue.{ending}")
            Path(f"cut.{ending}").write_bytes(Path(f"queue.{ending}").read_bytes()[:60_000])
        changed("chances.npz", "probability", 0.9)
        changed("beyond.npz", "successor", 441)
        with zipfile.ZipFile("queue.npz") as archive:
            content, place = (
                bytearray(Path("queue.npz").read_bytes()),
                archive.getinfo("reward.npy").header_offset,
            )
        content[place + 1000] ^= 1
        Path("flipped.npz").write_bytes(content)
    return folder


@pytest.fixture(scope="module")
def job(mpi, folder):
    return mpi.commands(3, [*REFUSALS, *WITHIN_EACH_RANKS_LIMIT, *CHECKPOINTS], folder)


@pytest.mark.parametrize("line", REFUSALS)
def test_a_refusal_is_one_message_and_status_2(job, line):
    status, stdout, stderr = job[line]
    assert (status, stdout, stderr.count("  fix: ")) == (2, "", 1), stderr
    assert REFUSALS[line] in stderr


@pytest.mark.parametrize("line", WITHIN_EACH_RANKS_LIMIT)
def test_limits_count_for_each_rank(job, line, folder, mdp):
    with chdir(folder):
        assert (job[line].status, mdp(line).status) == (0, 2), job[line].stderr


def test_a_checkpoint_serves_its_own_world_and_no_other(job, folder):
    first, again, *others, evaluated, other_policy = map(job.get, CHECKPOINTS)
    assert (first.status, first.stderr, again.status, evaluated.status) == (0, "", 0, 0)
    assert "going on from kept/optimal.values" in again.stderr
    for ran in (*others, other_policy):
        assert ran.status == 2
        assert "checkpoint of a different world" in ran.stderr
    assert sorted(own.name for own in (folder / "kept").iterdir()) == ["optimal.values", "policy.values"]
    assert len(json.loads((folder / "first.json").read_text())["values"]) == 441
    assert len((folder / "second.csv").read_text().splitlines()) == 442
    assert (folder / "mine.csv").read_text() == (folder / "mine/optimal.values").read_text() == "mine"


def test_the_job_itself_says_it_once_and_ends_with_status_2(mpi, folder):
    ran = mpi.python(3, "-m", "mdp_engine", "solve", "last.yaml", "--distributed", cwd=folder)
    assert (ran.status, ran.stdout, ran.stderr.count("last.yaml:")) == (2, "", 1)


KILLABLE = """
import os, pathlib
from mpi4py import MPI
from mdp_engine.cli.app import main
pathlib.Path(f"rank{MPI.COMM_WORLD.rank}.pid").write_text(str(os.getpid()))
main()
"""


def test_a_killed_job_leaves_no_result_and_goes_on_with_other_ranks(mpi, tmp_path):
    """Each step pays n, so the values are n times the horizon, and a step lost or taken twice would show."""
    (tmp_path / "long.yaml").write_text(
        "kind: rules\nvariables: {n: 0..5}\nhorizon: 12000\nactions: {go: {reward: n}}"
    )
    line = "solve long.yaml --checkpoint kept --save values.csv"
    job = mpi.start(2, "-c", KILLABLE, *line.split(), "--distributed", cwd=tmp_path)
    while job.poll() is None and not (tmp_path / "kept/optimal.values").exists():
        time.sleep(0.01)
    os.kill(int((tmp_path / "rank1.pid").read_text()), signal.SIGKILL)
    assert mpi.finish(job).status != 0
    assert not list(tmp_path.rglob("*.csv"))

    saved = bytearray((tmp_path / "kept/optimal.values").read_bytes())
    saved[-1] ^= 1
    (tmp_path / "bad").mkdir()
    (tmp_path / "bad/optimal.values").write_bytes(saved)
    ran, damaged = mpi.commands(1, [line, line.replace("kept", "bad")], tmp_path).values()
    assert ran.status == 0
    assert "going on from" in ran.stderr
    assert "12,000 sweeps" in ran.stdout
    values = np.loadtxt(tmp_path / "values.csv", delimiter=",", skiprows=1, usecols=1)
    assert values.tolist() == [12000 * n for n in range(6)]
    assert (damaged.status, "is damaged" in damaged.stderr) == (2, True)


def test_a_crash_in_one_rank_ends_the_job(mpi):
    policy = "lambda state: ['cut', 'cut'][state]"  # It fails in the last of three states.
    script = f"import mdp_engine; mdp_engine.evaluate('forest', {policy}, distributed=True)"
    ran = mpi.python(2, "-c", script)
    assert (ran.status != 0, "IndexError" in ran.stderr) == (True, True)


def test_without_petsc_the_option_says_how_to_get_it(mdp_process, tmp_path):
    (tmp_path / "mpi4py.py").write_text("raise ImportError('No module named mpi4py')")
    ran = mdp_process("solve", "racing", "--distributed", cwd=tmp_path)
    assert (ran.returncode, ran.stdout) == (2, "")
    assert "conda-forge python=3.12 petsc4py" in ran.stderr


@pytest.mark.parametrize("option", ["--checkpoint kept", "--save values.csv"])
def test_the_options_of_a_job_are_refused_in_one_process(mdp, option):
    ran = mdp(f"solve racing {option}")
    assert (ran.status, "--distributed" in ran.stderr, list(Path().iterdir())) == (2, True, [])
