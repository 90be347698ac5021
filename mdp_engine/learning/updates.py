"""The one update behind every method, for played and recorded steps, traced or compiled.

    estimate += alpha * (r1 + discount * r2 + ... + discount^n * ahead - estimate)

| method      | n                 | estimates | ahead                      |
|-------------|-------------------|-----------|----------------------------|
| monte-carlo | the whole episode | V and Q   | V(s'), if it was cut off   |
| td          | the lookahead     | V         | V(s')                      |
| q-learning  | the lookahead     | Q         | the best Q(s', a')         |
| sarsa       | the lookahead     | Q         | Q(s', a') of the next step |

Each reward includes R(s). What lies ahead is 0 once the episode has ended, and in a terminal state it
is that state's reward. With features, Q is `weights . features` and each weight moves by its feature's
share.
"""

from typing import Any

from mdp_engine.learning.experience import NEVER, Choices, Clock, Memory, Player, Recorded, Rule, Span
from mdp_engine.learning.schedules import rate_at
from mdp_engine.model.dynamics import pick
from mdp_engine.model.kernels import Kernel
from mdp_engine.model.tensors import END

_RUNAWAY = 1e100


@Kernel
def take_steps(
    choices: Choices,
    rule: Rule,
    memory: Memory,
    features: Any,
    player: Player | None,
    recorded: Recorded | None,
    watcher: Any,
    run: Span,
    pause: Span,
    clock: Clock,
) -> tuple[tuple[Any, ...], int]:
    """Play, or replay, as far as `pause`. Returns the clock then, and how many steps are in the record.

    Numba drops the branches for arguments that are None, and only the uncompiled loop takes a `watcher`.
    The parts are closures because Numba counts references to every array that a helper is handed, which
    makes a step six times slower.
    """
    row_start, state_of_row, sign, terminal, terminal_value = choices
    estimates, first_nonzero, updates, latest_episode, visits, held_row, held_reward, held_target = memory
    steps, episodes, taken, state, earned, ran_away = clock
    first_v, mask, first_step, kept = len(state_of_row), len(held_row) - 1, steps, 0
    falls_on, rate = pick, rate_at  # Named here, where Kernel looks for helpers.

    def estimate(entry: int) -> Any:
        if features is None:
            return estimates[entry]
        total = 0
        for index in range(len(estimates)):
            total += estimates[index] * features[entry, index]
        return total

    def best_q(state: int) -> Any:
        best = sign[state] * estimate(row_start[state])
        for row in range(row_start[state] + 1, row_start[state + 1]):
            best = max(best, sign[state] * estimate(row))
        return sign[state] * best

    def move(index: int, change: Any, episode: int, step: int) -> None:
        if estimates[index] == 0 and change != 0 and first_nonzero[index, 0] == NEVER:
            first_nonzero[index, 0], first_nonzero[index, 1] = episode, step + 1
        estimates[index] += change

    def update(entry: int, target: Any, ahead: Any, episode: int, step: int) -> bool:
        """Returns whether the weights have run away."""
        if rule.first_visits_only:
            if latest_episode[entry] == episode:
                return False
            latest_episode[entry] = episode
        old = estimate(entry)
        if features is None:
            updates[entry] += 1
            alpha = rate(rule.alpha, int(updates[entry]))
            move(entry, alpha * (target - old), episode, step)
        elif abs(target - old) < _RUNAWAY:
            updates[entry] += 1
            updates[-1] += 1
            alpha = rate(rule.alpha, int(updates[-1]))
            for index in range(len(estimates)):
                move(index, alpha * (target - old) * features[entry, index], episode, step)
        else:
            return True
        if watcher is not None:
            watcher.updated(entry, episode, step, old, alpha, ahead, target, estimate(entry))
        return False

    def update_held(first: int, stop: int, taken: int, ahead: Any, episode: int) -> bool:
        """Update the episode's steps from `first` up to `stop`, each towards all that has followed it."""
        target, failed = ahead, False
        for step in range(taken - 1, first - 1, -1):
            target = held_reward[step & mask] + rule.discount * target
            held_target[step & mask] = target
        for step in range(first, stop):
            row, target = held_row[step & mask], held_target[step & mask]
            if rule.learns_v:
                failed |= update(first_v + state_of_row[row], target, ahead, episode, step)
            if rule.learns_q:
                failed |= update(row, target, ahead, episode, step)
        return failed

    def choose(state: int, policy: Any, chance: float) -> Any:
        """The policy's action or the best. Ties break at random, each using up part of a uniform `chance`."""
        first, stop = row_start[state], row_start[state + 1]
        chosen, best, ties = first, 0.0, 0
        for row in range(first, stop):
            liking = policy[row] if len(policy) else sign[state] * estimate(row)
            if ties and liking == best:
                ties += 1
                chance *= ties
                if chance < 1:
                    chosen = row
                else:
                    chance = (chance - 1) / (ties - 1)
            elif liking > best or not ties:
                chosen, best, ties = row, liking, 1
        return chosen

    row, reward, successor, last = 0, 0, 0, False
    if player is not None:
        _, outcome_start, leads_to, cumulative, pays, state_reward, _, starts, start_chances = player.dynamics
        _, epsilon, trial_start, trial_rows, policy, episode_length, chances, record = player
    while steps < pause.steps and episodes < pause.episodes and not ran_away:
        if player is not None:
            draws = steps - first_step
            if taken == 0:
                state = starts[falls_on(start_chances, 0, len(starts), chances[draws, 0])]
            explores = rate(epsilon, int(visits[state]) + 1)
            if epsilon.fall:
                fall, left = epsilon.fall, 1 - max(steps / run.steps, episodes / run.episodes)
                for _power in range(epsilon.bend):
                    fall *= left
                explores += fall
            chance = chances[draws, 1]
            if chance < explores:
                trials = trial_start[state + 1] - trial_start[state]
                row = trial_rows[trial_start[state] + min(int(chance / explores * trials), trials - 1)]
            else:
                row = choose(state, policy, (chance - explores) / (1 - explores))
            outcome = falls_on(cumulative, outcome_start[row], outcome_start[row + 1], chances[draws, 2])
            reward, successor = state_reward[state] + pays[outcome], leads_to[outcome]
            last = taken + 1 == episode_length
            if record.size:
                record[0, kept], record[1, kept], kept = episodes + 1, outcome, kept + 1
                if successor != END and terminal[successor]:
                    record[0, kept], record[1, kept] = episodes + 1, outcome_start[row_start[successor]]
                    kept += 1
        if recorded is not None:
            row, reward, successor = recorded.row[steps], recorded.reward[steps], recorded.successor[steps]
            state, last = state_of_row[row], recorded.last[steps]
        visits[state] += 1
        if watcher is not None:
            watcher.chose(row, taken, estimate(row) != best_q(state))
        due = taken - rule.lookahead
        if rule.waits_for_action and due >= 0:
            ran_away |= update_held(due, due + 1, taken, estimate(row), episodes + 1)

        held_row[taken & mask], held_reward[taken & mask] = row, reward
        steps, taken, due, state, earned = steps + 1, taken + 1, due + 1, successor, earned + reward
        if watcher is not None:
            watcher.saw(reward, successor)
        ahead, over = 0, True
        if successor != END and terminal[successor]:
            ahead = terminal_value[successor]
            earned += ahead
            visits[successor] += 1
        elif successor != END:
            ahead = estimates[first_v + successor] if rule.learns_v else best_q(successor)
            over = last or steps == run.steps
        if over or (due >= 0 and not rule.waits_for_action):
            ran_away |= update_held(max(due, 0), taken if over else due + 1, taken, ahead, episodes + 1)
        if over:
            episodes, taken = episodes + 1, 0
    # Making a named tuple would run Python, and Numba crashes if Ctrl-C is waiting there.
    return (steps, episodes, taken, int(state), earned, ran_away), kept
