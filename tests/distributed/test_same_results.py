"""On 1, 2 and 3 ranks, every output is that of one process, and the values are those of a naive oracle."""

import csv
import gzip
import io
import json
import re
import shlex
from contextlib import chdir, redirect_stdout
from fractions import Fraction
from functools import cache
from random import Random

import numpy as np
import pytest
from oracles import brute_force

import mdp_engine
from mdp_engine.cli.app import run
from mdp_engine.support.kernels import without_compiling

WORLDS = {
    "portals.yaml": """
kind: grid
map: |
  S . . # . . T
  . # . # . # .
  . # J . . # .
  # # # # # # #
  . # t . j . +1
legend: {T: {teleport: t, reward: -0.5}, t: {}, J: {jump: j, reward: -2}, j: {}}
moves: {up: [0, 1], down: [0, -1], left: [-1, 0], right: [1, 0], leap: [1, -2]}
step_reward: -0.1
bump_reward: -0.3
slip: 0.2
convention: entry
""",
    "lone.yaml": "kind: table\ndiscount: 0.5\nstates: {only: {actions: {stay: {to: only, reward: 1}}}}",
    "pair.yaml": """
kind: rules
variables: {n: 0..9}
start: {n: 4}
discount: 0.5
actions: {flip: {reward: n, next: {n: 11 - n}}}
""",
    "sparse.yaml": """
kind: rules
variables: {n: 0..1000000, pad: {size: 8, of: 0..1000}}
start: {n: 1, pad: 7}
terminal: n > 300
actions:
  double: {reward: -3, next: {n: 2 * n}}
  triple: {draw: {lucky: bernoulli(0.5)}, reward: -2, next: {n: 3 * n if lucky else n}}
""",
    "uneven.yaml": """
kind: rules
variables: {n: 0..29}
discount: 0.9
actions:
  stay: {reward: 1e10 if n == 0 else n / 100 + 0.003}
  up: {when: 0 < n < 29, reward: 0, next: {n: n + 1}}
""",
    "walk.yaml": """
kind: rules
variables: {n: 0..300}
terminal: n == 0
actions: {step: {draw: {up: bernoulli(0.5)}, reward: -1, next: {n: n + (n < 300) if up else n - 1}}}
""",
    "cycle.yaml": """
kind: rules
variables: {n: 0..1500}
discount: 0.9999
actions: {go: {reward: n % 7, next: {n: (n * 7919 + 13) % 1501}}}
""",
    "errand.yaml": """
kind: rules
variables: {n: 0..12}
start: {n: 12}
terminal: n == 0
optimize: -time - fuel
actions:
  walk: {reward: {time: 2}, next: {n: n - 1}}
  ride: {when: n % 3 == 0, draw: {ok: bernoulli(0.9)}, reward: {time: 1, fuel: n / 3}, next: {n: n - 3 * ok}}
""",
    "policy.csv": "state,action,probability\ncool,slow,0.25\ncool,fast,0.75\nwarm,slow,1\n",
}
CONVERTED = [
    "aima-4x3.npz",
    "unknown-coin.npz",
    "inventory.npz",
    "aima-4x3.umb",
    "inventory.umb",
    "forest.umb",
]
SUBJECTS = [
    *(
        f"solve {name}"
        for name in [*WORLDS, *CONVERTED, "packed.umb", "numbered.npz"]
        if name != "policy.csv"
    ),
    "solve aima-4x3 --q",
    "solve aima-4x3 --horizon 4",
    "solve aima-4x3 --horizon 0",
    "solve book-grid --q",
    "solve jump-grid",
    "solve cliff",
    "solve taxi",
    "solve windy-grid",
    "solve inventory",
    "solve tandem-queue --set room=30 --tolerance 1e-8",
    "solve tandem-queue --set room=6 --discount 0",
    "solve uneven.yaml --horizon 30",
    "solve unknown-coin --optimize '2 * heads + retired'",
    "solve errand.yaml --horizon 5",
    "solve hunt-stochastic",
    "solve racing --discount 0.999999",
    "evaluate aima-4x3 --policy right --q",
    "evaluate aima-4x3 --policy left",
    "evaluate aima-4x3.umb --policy uniform",
    "evaluate inventory --policy 'order(5 if stock < 4 else 0)'",
    "evaluate racing --policy cool=fast,warm=slow",
    "evaluate racing --policy policy.csv --horizon 3",
    "evaluate errand.yaml --policy uniform",
    "evaluate aima-4x3 --horizon 6 --policy staged.csv",
]
WRITTEN = [
    *((2, subject) for subject in SUBJECTS),
    *((3, subject) for subject in [*SUBJECTS[:3], *SUBJECTS[-4:]]),
]
OTHER_SOLVERS = [
    f"-ksp_type {method} -pc_type {preconditioner} -ksp_view :{method}.txt;solve inventory -o json"
    for method, preconditioner in [("gmres", "asm"), ("richardson", "sor"), ("tfqmr", "none")]
]


def small_worlds():
    """Those of discount 1 cost something at every step, and many have states from which nothing ends."""
    random = Random(20)
    for number in range(18):
        world, (discount, horizon) = (
            brute_force.random_world(random),
            [("0.999", ""), ("1", ""), ("1", "7")][number % 3],
        )
        if discount == "1" and not horizon:
            world = [
                [[(p, to, -abs(paid) - 1) for p, to, paid in own] for own in actions] for actions in world
            ]
        yield (
            f"solve small{number}.yaml -o json --discount {discount} {horizon and '--horizon 7'}",
            world,
            discount,
            horizon,
        )


@pytest.fixture(scope="module")
def folder(mpi, tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("worlds")):
        for name, text in WORLDS.items():
            (folder / name).write_text(text)
        for name in CONVERTED:
            mdp_engine.convert(name.partition(".")[0], name)
        (folder / "packed.umb").write_bytes(gzip.compress((folder / "inventory.umb").read_bytes()))
        moves = np.random.default_rng(0).dirichlet([0.3] * 20, (3, 20))
        mdp_engine.convert(mdp_engine.from_arrays(moves, moves[:, :, 0].T, discount=0.95), "numbered.npz")
        (folder / "staged.csv").write_text(mdp_engine.solve("aima-4x3", horizon=6).render("csv"))
        for line, world, *_ in small_worlds():
            (folder / line.split()[1]).write_text(brute_force.as_yaml(world))
    return folder


@pytest.fixture(scope="module")
def jobs(mpi, folder):
    """The outcomes on so many ranks. Three share two cores slowly, and so write fewer formats."""

    @cache
    def on(ranks):
        lines = [f"{subject} -o json" for subject in SUBJECTS] + [line for line, *_ in small_worlds()]
        lines += [
            f"{subject} -o {output}" for output in ("csv", "text") for own, subject in WRITTEN if own == ranks
        ]
        lines += [*OTHER_SOLVERS, "solve racing --horizon 100000"] if ranks == 2 else []
        return mpi.commands(ranks, lines, folder)

    return on


@pytest.fixture(params=[1, 2, 3])
def job(request, jobs):
    return jobs(request.param)


def alone(line, folder):
    with chdir(folder), without_compiling(), redirect_stdout(printed := io.StringIO()):
        assert run(shlex.split(line)) == 0
    return printed.getvalue()


def assert_close(ours, theirs):
    """The same keys in the same order, the same words, and numbers within the two bounds."""
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        for key in theirs:
            assert_close(ours[key], theirs[key])
    else:
        assert ours == (pytest.approx(theirs, abs=2e-6, rel=2e-9) if isinstance(theirs, float) else theirs)


@pytest.mark.parametrize("subject", SUBJECTS)
def test_json_is_that_of_one_process(job, folder, subject):
    ran = job[line := f"{subject} -o json"]
    assert ran.status == 0, ran.stderr
    ours, theirs = json.loads(ran.stdout), json.loads(alone(line, folder))
    assert ours["converged"]
    assert ours["error_bound"] <= max(1e-6, 10 * theirs["error_bound"])
    for fields in (ours, theirs):
        for key in ("error_bound", "sweeps", "strategy"):
            fields.pop(key, None)
    assert_close(ours, theirs)


@pytest.mark.parametrize(("ranks", "subject"), WRITTEN)
def test_csv_is_that_of_one_process(jobs, folder, ranks, subject):
    def cells(text):
        rows = list(csv.reader(io.StringIO(text)))
        return {
            (row, column): float(cell) if re.fullmatch(r"-?\d+\.\d+(e-?\d+)?", cell) else cell
            for row, own in enumerate(rows)
            for column, cell in enumerate(own)
        }

    assert_close(cells(jobs(ranks)[line := f"{subject} -o csv"].stdout), cells(alone(line, folder)))


def words(text):
    """Without the work and the bound. A huge number's last decimals are not proved."""
    kept = re.split("[ \n]", re.sub(r"\d+ rounds?|error bound [\d.e+-]+", "", text))
    return {
        place: float(word) if re.fullmatch(r"-?\d{7,}\.\d+", word) else word
        for place, word in enumerate(kept)
    }


@pytest.mark.parametrize(("ranks", "subject"), WRITTEN)
def test_text_is_that_of_one_process(jobs, folder, ranks, subject):
    assert_close(words(jobs(ranks)[line := f"{subject} -o text"].stdout), words(alone(line, folder)))


def test_a_long_horizon_settles_as_in_one_process(jobs, folder):
    text = jobs(2)[line := "solve racing --horizon 100000"].stdout
    assert "no longer change" in text
    assert_close(words(text), words(alone(line, folder)))


def test_the_bound_holds_against_every_policy_in_fractions(job):
    for line, world, discount, horizon in small_worlds():
        assert job[line].status == 0, line
        found = json.loads(job[line].stdout)
        if horizon:
            best = brute_force.time_limited_values(world, 1, 7)
        else:
            earned = (
                [own.value for own in brute_force.undiscounted_earnings(world, policy)]
                if discount == "1"
                else brute_force.discounted_values(world, policy, Fraction(discount))
                for policy in brute_force.policies(world)
            )
            best = list(map(max, zip(*earned, strict=True)))
        assert found["error_bound"] <= 1e-6
        for state, value in enumerate(best[: len(world)]):
            own = found["values"][f"s{state}"]
            assert (
                own == "-inf" if value == -np.inf else abs(Fraction(own) - value) <= found["error_bound"]
            ), line


def test_a_random_walk_takes_as_long_as_the_closed_form_says(job):
    found, n = json.loads(job["solve walk.yaml -o json"].stdout), np.arange(301)
    assert abs(np.array(list(found["values"].values())) + n * (601 - n)).max() <= found["error_bound"]


@pytest.mark.parametrize("line", OTHER_SOLVERS)
def test_petscs_options_choose_the_solver_and_change_no_result(jobs, folder, line):
    usual, other = (json.loads(jobs(2)[own].stdout)["values"] for own in ("solve inventory -o json", line))
    assert_close(other, usual)
    _, method, _, preconditioner, *_ = line.split()
    assert {method, preconditioner} <= {*re.findall(r"type: (\w+)", (folder / f"{method}.txt").read_text())}
