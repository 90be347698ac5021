"""`auto` on models large enough for each of its strategies, against plain policy iteration in SciPy."""

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import spsolve

import mdp_engine
from mdp_engine.solvers.auto import choice, newton
from mdp_engine.solvers.evaluation import linear_systems
from mdp_engine.solvers.evaluation.evaluator import PolicyEvaluator
from mdp_engine.support import threads
from mdp_engine.support.kernels import Kernel


def assemble(targets, chances, rewards):
    """From (states, actions, outcomes) tables. A target of -1 is an absorbing last state."""
    count, actions, width = targets.shape
    chances = np.broadcast_to(chances, targets.shape).ravel()
    rows = np.repeat(np.arange(count * actions), width)
    entries = (
        np.append(chances, 1),
        (np.append(rows, count * actions), np.append(targets % (count + 1), count)),
    )
    matrix, state = sparse.csr_array(entries), np.append(np.repeat(np.arange(count), actions), count)
    rewards = np.append(np.broadcast_to(rewards, (count, actions)), 0)
    return (matrix, rewards, state) if (targets < 0).any() else (matrix[:-1, :-1], rewards[:-1], state[:-1])


def lattice(side, moves):
    y, x = np.divmod(np.arange(side * side), side)
    return np.stack(
        [np.clip(y + dy, 0, side - 1) * side + np.clip(x + dx, 0, side - 1) for dy, dx in moves], 1
    )


def slippery_field(random, side=60):
    near = lattice(side, [(-1, 0), (0, -1), (1, 0), (0, 1)])
    targets = np.stack([near, np.roll(near, 1, 1), np.roll(near, -1, 1)], 2)
    targets[0] = -1
    return assemble(targets, [0.8, 0.1, 0.1], -random.uniform(0.5, 2, (len(near), 1)))


def small_field(random):
    return slippery_field(random, 20)


def diffusion(random):
    near = lattice(55, [(-1, 0), (0, -1), (1, 0), (0, 1)])
    chances = random.dirichlet([20] * 4, 3)
    return assemble(
        np.stack([near] * 3, 1), chances, np.sin(np.arange(len(near)) / 500)[:, None] + [0, 0.01, 0.02]
    )


def network(random):
    return assemble(
        random.integers(700, size=(700, 10, 5)),
        random.dirichlet([1] * 5, (700, 10)),
        random.random((700, 10)),
    )


def small_network(random):
    return assemble(random.integers(400, size=(400, 4, 5)), 0.2, random.random((400, 4)))


def leaky_network(random):
    targets = random.integers(1500, size=(1500, 4, 4))
    targets[::20, :, 0] = -1
    return assemble(targets, 0.25, -random.random((1500, 4)))


def seasons(random):
    """Two networks, and a rare move from one to the other: a single slow mode."""
    season = np.arange(1600)[:, None, None] // 800
    targets = random.integers(800, size=(1600, 3, 6)) + 800 * (season ^ (np.arange(6) == 5))
    return assemble(targets, [0.196] * 5 + [0.02], random.random((1600, 3)) + season[:, 0])


def sticky_network(random):
    """Nine times in ten nothing happens, as in a uniformised process."""
    targets = random.integers(1500, size=(1500, 3, 6))
    targets[:, :, 0] = np.arange(1500)[:, None]
    return assemble(targets, [0.9] + [0.02] * 5, random.random((1500, 3)))


def many_choices(random):
    level = np.broadcast_to(np.arange(150)[None, :, None], (150, 150, 1))
    cost = np.abs(np.arange(150)[:, None] - np.arange(150)) ** 0.5
    return assemble(np.maximum(level - np.arange(6), 0), 1 / 6, np.sin(np.arange(150) / 9) * 3 - cost)


def wide_choices(random):
    level = np.broadcast_to(np.arange(200)[None, :, None], (200, 200, 1))
    cost = np.abs(np.arange(200)[:, None] - np.arange(200)) ** 0.5
    return assemble((level - np.arange(26)) % 200, random.dirichlet([3] * 26), random.random(200) - cost / 9)


def long_tail(random):
    age = np.arange(20_000)[:, None]
    targets = np.stack(
        [np.minimum(age + np.arange(3), 19_999), np.broadcast_to(np.arange(3), (20_000, 3))], 1
    )
    return assemble(targets, 1 / 3, np.column_stack([-np.log1p(age), np.full(20_000, -30)]))


def staircase(random):
    targets = np.arange(5_000)[:, None, None] - random.integers(0, 40, (5_000, 3, 3)) - [1, 0, 0]
    return assemble(np.maximum(targets, -1), 1 / 3, random.normal(size=(5_000, 3)))


def walled_pockets(random):
    """Only the prize pays, and some cells can reach nothing but one another."""
    near, wall = lattice(70, [(-1, 0), (0, -1), (1, 0), (0, 1)]), random.random(4_900) < 0.3
    near = np.where(wall[near], np.arange(len(near))[:, None], near)
    targets = np.stack([near, np.roll(near, 1, 1), np.roll(near, -1, 1)], 2)
    prizes = np.isin(np.arange(len(near)), random.choice(len(near), 3))
    targets[prizes] = -1
    return assemble(targets, [0.8, 0.1, 0.1], np.where(prizes, 1, -0.001)[:, None])


def rough_field(random):
    near = lattice(50, [(-1, 0), (0, -1), (1, 0), (0, 1)])
    targets = np.stack([near, np.roll(near, 1, 1), np.roll(near, -1, 1)], 2)
    return assemble(targets, [0.8, 0.1, 0.1], random.normal(size=(len(near), 1)))


def ring(random):
    targets = (np.arange(4_000)[:, None, None] + np.arange(1, 4)[:, None] + np.arange(2)) % 4_000
    return assemble(targets, [0.7, 0.3], random.random((4_000, 3)))


def row_of_rooms(random):
    room = np.arange(3_000)[:, None, None] // 20 * 20
    targets = room + random.integers(20, size=(3_000, 3, 4)) + [0, 0, 0, 20]
    return assemble(np.where(targets < 3_000, targets, -1), [0.3, 0.3, 0.3, 0.1], -random.random((3_000, 3)))


def river(random):
    """A crumb at one end, and a feast far upstream."""
    place = np.arange(4_000)
    steps = np.stack([np.maximum(place - 1, 0), place, np.minimum(place + 1, 3_999)], 1)
    rewards = np.column_stack([0.005 * (place == 0), place == 3_999])
    return assemble(np.stack([steps] * 2, 1), [[0.9, 0.05, 0.05], [0.05, 0.6, 0.35]], rewards)


def recurring_prize(random):
    """Whoever reaches the one paying cell is sent back to the middle."""
    near = lattice(60, [(-1, 0), (0, -1), (1, 0), (0, 1)])
    targets = np.stack([near, np.roll(near, 1, 1), np.roll(near, -1, 1)], 2)
    targets[70] = 30 * 61
    return assemble(targets, [0.8, 0.1, 0.1], 10.0 * (np.arange(len(near)) == 70)[:, None])


def forest(random):
    age = np.arange(40_000)
    older = np.stack([0 * age, np.minimum(age + 1, age[-1])], 1)
    rewards = np.column_stack([4 * (age == age[-1]), np.sign(age) + (age == age[-1])])
    return assemble(np.stack([older, 0 * older], 1), [0.1, 0.9], rewards)


def corridor(random):
    """It is dearer to leave by one end, so the place where it pays to turn round is hard to guess."""
    place = np.arange(8_000)
    steps = np.stack([place - 1, np.where(place < place[-1], place + 1, -1)], 1)
    costs = np.column_stack([np.full(len(place), 0.01), np.full(len(place), 0.03)])
    return assemble(np.stack([steps] * 2, 1), [[0.6, 0.4], [0.2, 0.8]], -costs * (1 + place[:, None] / 8_000))


def batches(random):
    """A narrow band with a strong drift, on which Krylov steps stall."""
    place = np.arange(20_000)[:, None, None]
    targets = np.clip(place + np.array([[-7, -1, -1], [7, 1, -1]]), 0, 19_999)
    return assemble(targets, [0.3, 0.6, 0.1], (place[:, 0] == 19_999) / 100)


def plain_policy_iteration(matrix, rewards, state, discount):
    """Row 0 of each state must be a policy that ends. The absorbing state is cut off, to be worth 0."""
    count = matrix.shape[1]
    first = np.searchsorted(state, np.arange(count))
    if (state == count - 1).sum() == 1:
        matrix = matrix @ sparse.diags_array(np.append(np.ones(count - 1), 0))
    policy = first
    while True:
        values = spsolve((sparse.eye_array(count) - discount * matrix[policy]).tocsc(), rewards[policy])
        q = rewards + discount * (matrix @ values)
        best = np.lexsort((-q, state))[first]
        if not (better := q[best] > q[policy] + 1e-11).any():
            return values, q
        policy = np.where(better, best, policy)


CASES = [
    (slippery_field, 0.99),
    (slippery_field, 1),
    (small_field, 0.99),
    (diffusion, 0.999),
    (network, 0.99),
    (small_network, 0.99),
    (leaky_network, 1),
    (seasons, 0.99),
    (sticky_network, 0.99),
    (many_choices, 0.98),
    (wide_choices, 0.98),
    (long_tail, 0.999),
    (staircase, 1),
    (walled_pockets, 0.99),
    (rough_field, 0.99),
    (ring, 0.999),
    (row_of_rooms, 1),
    (river, 0.95),
    (recurring_prize, 0.99),
    (forest, 0.96),
]


def numbered(matrix, rewards, state, discount, shuffle):
    """The model, each state's number in it, and which of the given rows its own are."""
    number = np.random.default_rng(3).permutation(state[-1] + 1) if shuffle else np.arange(state[-1] + 1)
    rows = np.argsort(number[state], kind="stable")
    arrays = matrix[rows][:, np.argsort(number)], rewards[rows]
    return mdp_engine.from_arrays(*arrays, state_of_row=number[state][rows], discount=discount), number, rows


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize(("family", "discount"), CASES)
def test_auto_agrees_with_plain_policy_iteration(family, discount, shuffle):
    arrays = family(np.random.default_rng(1))
    truth, q = plain_policy_iteration(*arrays, discount)
    model, number, rows = numbered(*arrays, discount, shuffle)
    solution = mdp_engine.solve(model)
    assert solution.converged
    assert np.abs(solution.values[number] - truth).max() <= solution.error_bound + 1e-9
    assert np.abs(q[rows][solution.answer.policy.rows][number] - truth).max() <= 2e-6


@pytest.mark.parametrize(
    ("family", "discount", "shuffle", "steps"),
    [
        (staircase, 1, False, "topological"),
        (row_of_rooms, 1, True, "topological"),
        (network, 0.99, False, "modified-policy-iteration"),
        (small_network, 0.99, False, "modified-policy-iteration"),
        (seasons, 0.99, False, "modified-policy-iteration"),
        (sticky_network, 0.99, False, "modified-policy-iteration"),
        (wide_choices, 0.98, False, "sampled-actions modified-policy-iteration"),
        (slippery_field, 1, False, "best-first banded-gauss-seidel"),
        (small_field, 0.99, False, "best-first policy-iteration"),
        (rough_field, 0.99, False, "policy-iteration"),
        (rough_field, 0.99, True, "policy-iteration renumbering"),
    ],
)
def test_the_steps_suit_the_structure(family, discount, shuffle, steps):
    model = numbered(*family(np.random.default_rng(1)), discount, shuffle)[0]
    strategy = mdp_engine.solve(model).strategy
    assert [entry.step for entry in strategy] == [*steps.split(), "certificate"]
    assert {entry.states for entry in strategy} == {model.state_count}


@pytest.mark.parametrize(
    ("family", "discount", "module", "rule", "without"),
    [
        (recurring_prize, 0.99, choice, "towards_rare_rewards", None),
        (forest, 0.96, newton, "_settle_locally", False),
        (long_tail, 0.999, newton, "_optimise_core", None),
        (corridor, 0.9999, newton, "_leap", False),
    ],
)
def test_a_rule_saves_evaluations_and_changes_no_value(family, discount, module, rule, without, monkeypatch):
    model = numbered(*family(np.random.default_rng(1)), discount, False)[0]
    evaluated, evaluate = [], PolicyEvaluator.evaluate
    monkeypatch.setattr(
        PolicyEvaluator, "evaluate", lambda *given: evaluated.append(len(given[1])) or evaluate(*given)
    )
    quick = mdp_engine.solve(model)
    with_the_rule = sum(evaluated)
    monkeypatch.setattr(module, rule, lambda *_: without)
    slow = mdp_engine.solve(model)
    assert quick.converged
    assert with_the_rule < sum(evaluated) - with_the_rule
    assert np.abs(quick.values - slow.values).max() <= quick.error_bound + slow.error_bound


def test_huge_rewards_are_solved_by_krylov_steps_as_ordinary_ones_are(monkeypatch):
    matrix, rewards, state = diffusion(np.random.default_rng(1))
    truth = plain_policy_iteration(matrix, rewards, state, 0.9)[0]
    monkeypatch.setattr(linear_systems, "sparse_lu", None)
    solution = mdp_engine.solve(
        mdp_engine.from_arrays(matrix, 1e200 * rewards, state_of_row=state, discount=0.9)
    )
    assert solution.converged
    assert solution.values / 1e200 == pytest.approx(truth, abs=1e-8)


def test_a_narrow_band_with_a_strong_drift_has_the_values_of_always_going_up():
    matrix, rewards, state = batches(None)
    truth = spsolve((sparse.eye_array(20_000) - 0.9999 * matrix[1::2]).tocsc(), rewards[1::2])
    solution = mdp_engine.solve(mdp_engine.from_arrays(matrix, rewards, state_of_row=state, discount=0.9999))
    assert solution.converged
    assert np.abs(solution.values - truth).max() <= solution.error_bound + 1e-9


@pytest.mark.parametrize(("family", "discount"), CASES)
def test_the_answer_does_not_depend_on_the_number_of_threads(family, discount, monkeypatch):
    matrix, rewards, state = family(np.random.default_rng(2))
    model = mdp_engine.from_arrays(matrix, rewards, state_of_row=state, discount=discount)
    monkeypatch.setattr(threads, "_WORTH_A_THREAD", 500)
    monkeypatch.setattr(Kernel, "always", True)
    solutions = []
    for cores in (1, 3):
        monkeypatch.setattr(threads, "core_count", lambda cores=cores: cores)
        solutions.append(mdp_engine.solve(model))
    assert np.array_equal(solutions[0].values, solutions[1].values)
    assert np.array_equal(solutions[0].policy, solutions[1].policy)


def test_a_fair_walk_between_two_walls_takes_its_closed_form_of_steps():
    count = 600
    inner = np.arange(count)
    targets = np.stack([inner - 1, np.where(inner + 1 < count, inner + 1, -1)], 1)[:, None]
    matrix, rewards, state = assemble(targets, 0.5, -1)
    solution = mdp_engine.solve(mdp_engine.from_arrays(matrix, rewards, state_of_row=state))
    assert solution.converged
    assert np.abs(solution.values[:-1] + (inner + 1) * (count - inner)).max() <= solution.error_bound


def test_a_policy_that_ends_only_against_the_odds_is_left_behind():
    """Drifting away takes 10^150 steps; the fair walk takes (s + 1)(2 n - s) from state s."""
    count = 1_800
    place = np.arange(count)
    steps = np.stack([place - 1, np.minimum(place + 1, count - 1)], 1)
    chances = [[0.45, 0.55], [0.475, 0.525], [0.5, 0.5]]
    matrix, rewards, state = assemble(np.stack([steps] * 3, 1), chances, -0.001)
    model = mdp_engine.from_arrays(matrix, rewards, state_of_row=state)
    solution = mdp_engine.solve(model, initial_values=np.zeros(count + 1), method="auto")
    assert solution.converged
    truth = -0.001 * (place + 1) * (2 * count - place)
    assert np.abs(solution.values[:-1] - truth).max() <= solution.error_bound


def test_the_gain_of_a_long_river_is_the_share_of_time_spent_at_its_source():
    """Swimming up is 7 times as likely as drifting down, so the last state has 6/7 of the time."""
    matrix, rewards, state = river(None)
    model = mdp_engine.from_arrays(matrix, rewards, state_of_row=state)
    solution = mdp_engine.solve(model, criterion="average")
    assert solution.converged
    assert np.abs(solution.gain - 6 / 7).max() <= solution.error_bound + 1e-15


def test_the_gain_of_a_long_queue_is_its_closed_form():
    """Arrivals at 0.3 and service at 0.5 leave a mean length of 0.6 / 0.4; idling is never better."""
    length = np.arange(5_000)
    steps = np.stack([np.minimum(length + 1, 4_999), np.maximum(length - 1, 0), length], 1)
    matrix, rewards, state = assemble(
        np.stack([steps] * 2, 1), [[0.3, 0.1, 0.6], [0.3, 0.5, 0.2]], -length[:, None] / 100
    )
    solution = mdp_engine.solve(
        mdp_engine.from_arrays(matrix, rewards, state_of_row=state), criterion="average"
    )
    assert solution.converged
    assert np.abs(solution.gain + 0.015).max() <= solution.error_bound + 1e-15
