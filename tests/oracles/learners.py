"""Each learner as a textbook's box gives it, in dictionaries. None shares code with the engine.

An episode is a list of (state, action, reward, next state), in which None is the end. `actions` lists each
state's. Each function returns its table of Q or V.
"""

from collections import Counter, defaultdict


def best(q, actions, state):
    return 0 if state is None else max(q[state, action] for action in actions[state])


def q_learning(episodes, actions, discount, alpha):
    q = defaultdict(float)
    for episode in episodes:
        for state, action, reward, after in episode:
            q[state, action] += alpha * (reward + discount * best(q, actions, after) - q[state, action])
    return q


def expected_sarsa(episodes, actions, discount, alpha, epsilon):
    q = defaultdict(float)
    for episode in episodes:
        for state, action, reward, after in episode:
            offered = actions[after] if after is not None else []
            greedy = max(offered, key=lambda own: q[after, own], default=None)
            ahead = sum(
                (epsilon / len(offered) + (1 - epsilon) * (a == greedy)) * q[after, a] for a in offered
            )
            q[state, action] += alpha * (reward + discount * ahead - q[state, action])
    return q


def double_q(episodes, actions, discount, alpha, coins):
    tables = defaultdict(float), defaultdict(float)
    for episode in episodes:
        for state, action, reward, after in episode:
            own, other = tables if next(coins) == 1 else tables[::-1]
            ahead = 0 if after is None else other[after, max(actions[after], key=lambda a: own[after, a])]
            own[state, action] += alpha * (reward + discount * ahead - own[state, action])
    return defaultdict(
        float, {pair: (tables[0][pair] + tables[1][pair]) / 2 for pair in {*tables[0], *tables[1]}}
    )


def dyna_q(episodes, actions, discount, alpha, planning, pick):
    q, model = defaultdict(float), {}
    for episode in episodes:
        for state, action, *outcome in episode:
            model[state, action] = outcome
            for pair in [(state, action), *(pick(model) for _ in range(planning))]:
                reward, after = model[pair]
                q[pair] += alpha * (reward + discount * best(q, actions, after) - q[pair])
    return q


def with_traces(episodes, actions, discount, alpha, decay, method):
    values = defaultdict(float)
    for episode in episodes:
        traces = defaultdict(float)
        for time, (state, action, reward, after) in enumerate(episode):
            key, ahead = (state, action), best(values, actions, after) if method != "td" else 0
            if method == "td":
                key, ahead = state, values[after]
            elif method == "sarsa" and time + 1 < len(episode):
                ahead = values[episode[time + 1][:2]]
            elif method == "q-learning" and values[key] != best(values, actions, state):
                traces.clear()
            error = reward + discount * ahead - values[key]
            traces[key] += 1
            for earlier in traces:
                values[earlier] += alpha * error * traces[earlier]
                traces[earlier] *= discount * decay
    return values


def monte_carlo(episodes, discount, every_visit, ratio=None, is_weighted=False):
    """V by state and Q by pair, in one table."""
    samples = defaultdict(list)
    for episode in episodes:
        total, rho, found = 0, 1, defaultdict(list)
        for state, action, reward, _ in reversed(episode):
            total = reward + discount * total
            found[state, action].append((rho, total))
            rho *= ratio(state, action) if ratio else 1
            found[state].append((rho, total))
        for key, visits in found.items():
            samples[key] += visits if every_visit else visits[-1:]
    values = defaultdict(float)
    for key, own in samples.items():
        count = sum(rho for rho, _ in own) if is_weighted else len(own)
        values[key] = sum(rho * total for rho, total in own) / count if count else 0
    return values


def model_based(episodes, discount, sweeps):
    """With `sweeps` of value iteration at the end, and a backup of each step's action on the way."""
    seen, paid, tried, q = defaultdict(Counter), defaultdict(float), defaultdict(set), defaultdict(float)

    def back_up(pair):
        later = sum(
            count * best(q, tried, after if tried[after] else None) for after, count in seen[pair].items()
        )
        q[pair] = (paid[pair] + discount * later) / seen[pair].total()

    for episode in episodes:
        for state, action, reward, after in episode:
            seen[state, action][after] += 1
            paid[state, action] += reward
            tried[state].add(action)
            back_up((state, action))
    for pair in list(seen) * sweeps:
        back_up(pair)
    return q
