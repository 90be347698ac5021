"""Random worlds with moves of 1e-9, in the form of `brute_force`, and their values in fractions."""

from fractions import Fraction

from flint import fmpq, fmpq_mat

from oracles import brute_force

RARE = Fraction(1, 10**9)
LEAK = Fraction(1, 10**250)
"""Far below the chance of any path through the worlds here, so that discounted values are the long run's."""


def small_world(random):
    world = brute_force.random_world(random)

    def with_a_rare_move(action):
        rare = RARE, random.choice([*range(len(world)), None]), random.choice([0, action[0][2]])
        return [*((chance * (1 - RARE), *rest) for chance, *rest in action), rare]

    return [[with_a_rare_move(own) if random.random() < 0.6 else own for own in state] for state in world]


def corridor(random, count, ending=0.0, rewards=(-100, 100)):
    """Moves are short, so that the way from one end to the other takes many rare ones."""
    splits = [[1 - RARE, RARE]] * 3 + [[Fraction(1, 2), Fraction(1, 2) - RARE, RARE], [Fraction(1)]]

    def target(state):
        return None if random.random() < ending else min(max(state + random.randint(-3, 3), 0), count - 1)

    def action(state):
        reward = Fraction(random.randint(*rewards), 100)
        return [(chance, target(state), reward) for chance in random.choice(splits)]

    return [[action(state) for _ in range(random.randint(1, 2))] for state in range(count)]


def side_by_side(worlds):
    """One world, whose parts do not touch."""
    joined = []
    for world in worlds:
        first = len(joined)
        joined += [
            [[(p, None if to is None else first + to, paid) for p, to, paid in action] for action in actions]
            for actions in world
        ]
    return joined


def patient_values(world, policy=None):
    """At a discount of 1 - LEAK: a policy's values, or the best by policy iteration."""

    def rational(number):
        return fmpq(number.numerator, number.denominator)

    exact = [[[(rational(p), to, rational(r)) for p, to, r in own] for own in actions] for actions in world]
    count, discount, choices = len(world), 1 - rational(LEAK), list(policy or [0] * len(world))
    while True:
        matrix, paid = fmpq_mat(count, count), fmpq_mat(count, 1)
        for state, choice in enumerate(choices):
            matrix[state, state] += 1
            for chance, target, reward in exact[state][choice]:
                paid[state, 0] += chance * reward
                if target is not None:
                    matrix[state, target] -= discount * chance
        values = matrix.solve(paid).entries()
        q = [[brute_force.action_value(action, values, discount) for action in actions] for actions in exact]
        if policy or all(max(own) == value for own, value in zip(q, values, strict=True)):
            return [Fraction(int(value.p), int(value.q)) for value in values]
        choices = [own.index(max(own)) for own in q]
