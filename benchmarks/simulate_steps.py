"""Steps a second of `simulate`, beside a Gymnasium toy-text environment playing the same policy.

Run it as `python benchmarks/simulate_steps.py`. The time of `simulate` is that of the whole call: the solve
and the exact moments too.
"""

from time import perf_counter

import gymnasium

import mdp_engine

ENVIRONMENTS = {"FrozenLake-v1": 500_000, "FrozenLake8x8-v1": 200_000, "CliffWalking-v1": 1_000_000}
GYMNASIUM_STEPS = 100_000
REPEATS = 3


def gymnasium_rate(environment, policy):
    state, _ = environment.reset(seed=1)
    began = perf_counter()
    for _ in range(GYMNASIUM_STEPS):
        state, _, ended, _, _ = environment.step(policy[state])
        if ended:
            state, _ = environment.reset()
    return GYMNASIUM_STEPS / (perf_counter() - began)


def engine_rate(model, start, runs):
    began = perf_counter()
    played = mdp_engine.simulate(model, start=start, runs=runs, seed=1)
    return int(played.episodes.steps.sum()) / (perf_counter() - began)


def main():
    print(f"{'steps a second':<18}{'Gymnasium':>12}{'mdp-engine':>14}{'ratio':>7}")
    for name, runs in ENVIRONMENTS.items():
        environment = gymnasium.make(name).unwrapped
        model = mdp_engine.from_gymnasium(environment, discount=0.99)
        policy, (start, _) = mdp_engine.solve(model).policy.clip(0).tolist(), environment.reset(seed=1)
        theirs = max(gymnasium_rate(environment, policy) for _ in range(REPEATS))
        ours = max(engine_rate(model, start, runs) for _ in range(REPEATS))
        print(f"{name:<18}{theirs:>12,.0f}{ours:>14,.0f}{ours / theirs:>7.0f}")


if __name__ == "__main__":
    main()
