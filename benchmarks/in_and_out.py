"""Times `table()` on a million states, and `from_function` against the calls of the function alone.

python benchmarks/in_and_out.py
"""

from math import exp, factorial, inf
from time import process_time

import mdp_engine

DEMAND = [exp(-4) * 4**sold / factorial(sold) for sold in range(12)]
DEMAND[-1] += 1 - sum(DEMAND)
MOVES = {"up": (0, 1), "down": (0, -1), "left": (-1, 0), "right": (1, 0)}
SIDE = 150


def perishable(state, order):
    """Stock by age, sold oldest first."""
    outcomes = []
    for demand, chance in enumerate(DEMAND):
        left, stock = demand, []
        for units in state:
            stock.append(max(units - left, 0))
            left = max(left - units, 0)
        outcomes.append((chance, (*stock[1:], order), 5 * (demand - left) - 3 * order - stock[0]))
    return outcomes


def slippery(state, action):
    (x, y), (dx, dy) = state, MOVES[action]
    return [
        (chance, (min(max(x + across, 0), SIDE - 1), min(max(y + up, 0), SIDE - 1)), -1.0)
        for chance, across, up in ((0.8, dx, dy), (0.1, dy, dx), (0.1, -dy, -dx))
    ]


def wearing(wear, action):
    """The hardest case: a function that does next to nothing, and a search one state wide."""
    return [(1.0, 0, -5)] if action == "replace" else [(0.7, wear, 1), (0.3, min(wear + 1, 50_000), 1)]


def seconds(job, runs=3):
    """The least of some runs, and the last one's result."""
    times = []
    for _ in range(runs):
        began, result = process_time(), job()
        times.append(process_time() - began)
    return min(times), result


def time_function(step, start, actions):
    def calls():
        for state in model.states.values:
            for action in actions:
                step(state, action)

    # In turns, so that a busy spell of the machine slows both alike.
    whole = alone = inf
    for _ in range(7):
        taken, model = seconds(lambda: mdp_engine.from_function(step, start, actions, discount=0.9), 1)
        whole, alone = min(whole, taken), min(alone, seconds(calls, 1)[0])
    size = f"{model.state_count:,} states, {model.transition_count:,} transitions"
    print(f"from_function, {step.__name__} ({size}): {whole:.2f} s, {whole / alone:.2f} times the calls")


def time_table(name, world):
    solution = mdp_engine.solve(world, discount=0.5)
    others = [heading for heading in solution.table() if heading != "state"]
    unnamed, _ = seconds(lambda: list(map(solution.table().get, others)))
    named, _ = seconds(lambda: dict(solution.table()))
    print(f"table(), {name} ({len(solution.values):,} states): {unnamed:.2f} s, with the names {named:.2f} s")


if __name__ == "__main__":
    time_function(perishable, (0, 0, 0, 0), range(9))
    time_function(slippery, (0, 0), list(MOVES))
    time_function(wearing, 0, ["run", "replace"])
    time_table("grid", {"kind": "grid", "map": [". " * 999 + "+1"] * 1000})
    variables = {"a": "0..99", "b": "0..99", "c": "0..99"}
    actions = {"go": {"args": {"n": "0..1"}, "reward": "n * (a - b)", "next": {"c": "min(c + n, 99)"}}}
    time_table("rules", {"kind": "rules", "variables": variables, "actions": actions})
