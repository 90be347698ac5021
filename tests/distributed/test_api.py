"""`solve(world, distributed=...)` from Python: what each rank holds, and how the states are divided."""

import csv
import json

import numpy as np
import pytest

SCRIPT = """
import json
import numpy as np
from mpi4py import MPI
import mdp_engine

world, found = MPI.COMM_WORLD, {}
RULES = {"kind": "rules", "discount": 0.5, "variables": {"n": "0..599"}}
PAYS_N = RULES | {"actions": {"stay": {"reward": "n"}}}


def facts(result):
    model = result.model
    return [result.states.start, result.values.tolist(), model.transition_count, result.error_bound]


found["even"] = facts(result := mdp_engine.solve(PAYS_N, distributed=True))
column = result.table()["n"].tolist()
found["looked up"] = result["599"].value, column, len(result.render("csv")), repr(result)
found["spare"] = facts(mdp_engine.solve(PAYS_N | {"variables": {"n": "1..2"}}, distributed=world))
go = {"args": {"to": "0..29"}, "when": "to == 0 or n < 100", "next": {"n": "to"}}
skewed = RULES | {"actions": {"go": go}}
found["skewed"] = facts(mdp_engine.solve(skewed, distributed=True))
team = world.Split(world.rank > 0)
found["split"] = facts(mdp_engine.solve(PAYS_N, discount=0.75 * (world.rank > 0), distributed=team))
best = mdp_engine.solve("forest", horizon=5, distributed=True)
found["followed"] = mdp_engine.evaluate("forest", best, horizon=5, distributed=True).summary
thin = RULES | {"start": {"n": 500}, "actions": {"go": {"reward": 1, "next": {"n": "max(n - 1, 0)"}}}}
found["thin"] = facts(mdp_engine.solve(thin, limits={"layers": 20}, distributed=True))
if everyone := world.gather(found):
    print(json.dumps({key: [own[key] for own in everyone] for key in found}))
"""


@pytest.fixture(scope="module")
def ran(mpi):
    ran = mpi.python(3, "-c", SCRIPT)
    assert ran.status == 0, ran.stderr
    return ran


@pytest.fixture(scope="module")
def found(ran):
    return json.loads(ran.stdout)


def joined(ranks):
    return np.array([value for _, values, *_ in ranks for value in values])


def test_each_rank_holds_only_its_own_range(found):
    assert [(first, len(values), size) for first, values, size, _ in found["even"]] == [
        (0, 200, 200),
        (200, 200, 200),
        (400, 200, 200),
    ]
    assert len(bounds := {bound for *_, bound in found["even"]}) == 1
    assert abs(joined(found["even"]) - 2 * np.arange(600)).max() <= bounds.pop()


def test_a_state_is_looked_up_on_every_rank_and_text_goes_to_the_first(found):
    values, columns, lengths, summaries = zip(*found["looked up"], strict=True)
    assert values == pytest.approx([1198] * 3)
    assert np.concatenate(columns).tolist() == list(range(600))
    assert [bool(length) for length in lengths] == [True, False, False]
    assert all("600 states" in summary for summary in summaries)


def test_a_rank_beyond_the_last_state_holds_none(found):
    assert [values for _, values, *_ in found["spare"]] == [pytest.approx([2]), pytest.approx([4]), []]


def test_shares_are_balanced_by_transitions(found):
    sizes = [size for _, _, size, _ in found["skewed"]]
    assert sum(sizes) == 100 * 30 + 500
    assert max(sizes) < 1.1 * min(sizes)


def test_each_communicator_solves_its_own_world(found):
    assert joined(found["split"][:1]) == pytest.approx(np.arange(600))
    assert joined(found["split"][1:]) == pytest.approx(4 * np.arange(600))


def test_a_distributed_solution_is_a_policy(found):
    assert all(summary.endswith("The policy is optimal.") for summary in found["followed"])


def test_solving_all_combinations_is_said_once(ran, found):
    assert joined(found["thin"]) == pytest.approx([2] * 600)
    assert ran.stderr.count("all 600 combinations") == 1


COMPILED = """
import mdp_engine
from mdp_engine.support.kernels import Kernel

Kernel.always = True
rows = ["." * 39 + "G", *["." * 40] * 39]
world = {"kind": "grid", "map": rows, "step_reward": -1, "legend": {"G": {"terminal": True, "reward": 0}}}
print(mdp_engine.solve(world, distributed=True).render("csv"), end="")
"""


def test_compiled_kernels_find_the_distances_across_a_grid(mpi):
    ran = mpi.python(2, "-c", COMPILED)
    rows = list(csv.DictReader(ran.stdout.splitlines()))
    assert len(rows) == 1600, ran.stderr
    assert [float(row["value"]) for row in rows] == pytest.approx(
        [int(row["x"]) + int(row["y"]) - 80 for row in rows], abs=1e-6
    )
