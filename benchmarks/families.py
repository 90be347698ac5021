"""Families of models for the race, each hard in its own way.

A family takes a scale (1 gives a few million transitions) and a random generator.
"""

from collections.abc import Callable

import numpy as np
from scipy import ndimage, stats
from workload import Random, Workload, from_outcomes, product


def _walk(open_cells: np.ndarray, step_reward: np.ndarray, exits: dict, slip: float, discount: float):
    cells, numbered = np.argwhere(open_cells), np.cumsum(open_cells).reshape(open_cells.shape) - 1
    number = np.pad(np.where(open_cells, numbered, -1), 1, constant_values=-1)
    state, heading = product(len(cells), 4)
    leaves = np.isin(state, list(exits))

    def landing(turn: int) -> np.ndarray:
        y, x = (cells[state] + 1 + np.array([(0, 1), (1, 0), (0, -1), (-1, 0)])[(heading + turn) % 4]).T
        return np.where(leaves, len(cells), np.where(number[y, x] < 0, state, number[y, x]))

    rewards = step_reward[open_cells]
    rewards[list(exits)] = list(exits.values())
    targets, chances = [landing(0), landing(1), landing(3)], [1 - slip, slip / 2, slip / 2]
    return from_outcomes(state, targets, chances, rewards[state], discount, resting=True)


def maze(scale: float, random: Random, discount: float = 0.99) -> Workload:
    """A slippery grid, a fifth of it walls, with two prizes and a trap."""
    patches = ndimage.label(random.random((int(500 * scale**0.5),) * 2) >= 0.2)[0]
    open_cells = patches == np.argmax(np.bincount(patches[patches > 0]))
    exits = dict(zip(random.permutation(open_cells.sum()).tolist(), (1, 1, -1), strict=False))
    return _walk(open_cells, np.full(open_cells.shape, -0.04), exits, 0.2, discount)


def maze_total(scale: float, random: Random) -> Workload:
    """The maze without a discount."""
    return maze(scale, random, 1.0)


def terrain(scale: float, random: Random) -> Workload:
    """Cross rolling ground to one goal: the cheapest way is far from the shortest."""
    shape = (int(400 * scale**0.5),) * 2
    height = ndimage.gaussian_filter(random.standard_normal(shape), 6)
    cost = np.exp(height / height.std())
    return _walk(np.ones(shape, bool), -cost / 10, {int(random.integers(cost.size)): 0}, 0.3, 1.0)


def garnet(scale: float, random: Random) -> Workload:
    """Eight actions, each with eight successors drawn at random."""
    count = int(100_000 * scale)
    state = product(count, 8)[0]
    chances = random.exponential(size=(8, len(state)))
    targets = random.integers(count, size=chances.shape)
    return from_outcomes(state, targets, chances / chances.sum(0), random.random(len(state)), 0.99)


def inventory(scale: float, random: Random) -> Workload:
    """Order up to any level, against Poisson demand: hundreds of actions with wide rows."""
    held, ordered = product(*(int(450 * scale**0.5) + 1,) * 2)
    fits = held + ordered <= held.max()
    held, ordered, weights = held[fits], ordered[fits], stats.poisson(random.uniform(20, 30)).pmf(range(60))
    chances, kept = weights / weights.sum(), [np.clip(held + ordered - asked, 0, None) for asked in range(60)]
    unsold = chances @ kept
    profit = 8 * (held + ordered - unsold) - unsold / 20 - np.where(ordered, 150 + 2 * ordered, 0)
    return from_outcomes(held, kept, chances, profit, 0.99)


def replacement(scale: float, random: Random) -> Workload:
    """Run an ageing machine or buy a new one: a short cycle with a very long tail."""
    age, renew = product(int(500_000 * scale), 2)
    targets = [np.minimum(age * (1 - renew) + wear, age.max()) for wear in range(4)]
    cost = np.where(renew, random.uniform(300, 500), np.log(1 + age))
    return from_outcomes(age, targets, random.dirichlet([8] * 4), -cost, 0.999)


def queue(scale: float, random: Random) -> Workload:
    """Two servers in a row, each of which can hurry at a price: a slow walk on a lattice."""
    room = int(300 * scale**0.5)
    ahead, behind, hurry_ahead, hurry_behind = product(room, room, 2, 2)
    state = ahead * room + behind
    events = [
        (random.uniform(0.24, 0.27), room * (ahead + 1 < room)),
        (0.2 + 0.15 * hurry_ahead, (1 - room) * ((ahead > 0) & (behind + 1 < room))),
        (0.2 + 0.15 * hurry_behind, -1 * (behind > 0)),
    ]
    chances, targets = [chance for chance, _ in events], [state + move for _, move in events]
    cost = (2 * ahead + 3 * behind) / 200 + 0.4 * (hurry_ahead + hurry_behind)
    return from_outcomes(state, [*targets, state], [*chances, 1 - sum(chances)], -cost, 0.999)


def pricing(scale: float, random: Random) -> Workload:
    """Price the seats that are left, day by day: no cycles."""
    days, seats = int(800 * scale**0.5), int(250 * scale**0.5) + 1
    today, unsold, tier = product(days, seats, 8)
    buys = np.exp(-(tier + 1) * random.uniform(0.3, 0.4))
    chances = [(1 - buys) ** 2, 2 * buys * (1 - buys), buys**2]
    sold = [np.minimum(unsold, asked) for asked in range(3)]
    targets = [np.minimum((today + 1) * seats + unsold - count, days * seats) for count in sold]
    revenue = (tier + 1) * sum(chance * count for chance, count in zip(chances, sold, strict=True))
    return from_outcomes(today * seats + unsold, targets, chances, revenue, 1.0, resting=True)


def gambler(scale: float, random: Random) -> Workload:
    """Bet any part of a purse on an unfair coin: a thousand actions, many of them tied."""
    goal, wins = int(2500 * scale**0.5), random.uniform(0.35, 0.45)
    purse, bet = product(goal - 1, goal // 2) + 1
    affordable = (bet <= purse) & (purse + bet <= goal)
    purse, bet = purse[affordable], bet[affordable]
    targets = [np.where(after % goal, after - 1, goal - 1) for after in (purse + bet, purse - bet)]
    prize = wins * (purse + bet == goal)
    return from_outcomes(purse - 1, targets, [wins, 1 - wins], prize, 1.0, resting=True)


def savings(scale: float, random: Random) -> Workload:
    """A household chooses next year's assets while its income wanders: smooth, with wide choices."""
    levels = int(500 * scale**0.5)
    assets, income, saved = product(levels, 7, levels)
    spent = (1.02 * assets - saved) * 40 / levels + np.exp(random.uniform(0.2, 0.25) * (income - 3))
    assets, income, saved, spent = (column[spent > 0.01] for column in (assets, income, saved, spent))
    targets = [saved * 7 + np.clip(income + shock, 0, 6) for shock in (-1, 0, 1)]
    return from_outcomes(assets * 7 + income, targets, [0.1, 0.8, 0.1], np.log(spent), 0.97)


def epidemic(scale: float, random: Random) -> Workload:
    """Choose how hard to fight an outbreak: one long birth-and-death chain."""
    people = int(200_000 * scale)
    ill, effort = product(people, 5)
    spread = random.uniform(0.4, 0.45) * (1 - effort / 8) * (1 - ill / people)
    targets = [np.minimum(ill + 1, people - 1), np.maximum(ill - 1, 0), ill]
    cost = np.sqrt(ill / people) + effort**2 / 2000
    return from_outcomes(ill, targets, [spread, 0.3, 0.7 - spread], -cost, 0.9995)


def fleet(scale: float, random: Random) -> Workload:
    """One mechanic for six ageing machines: a product of small chains, in six dimensions."""
    stages = round(5.6 * scale ** (1 / 6))
    state, repaired = product(stages**6, 7)
    places = stages ** np.arange(6)
    wear = state // places[:, None] % stages
    mended = np.where(np.arange(6)[:, None] == repaired, 0, wear)
    after, rates = places @ mended, random.uniform(0.05, 0.15, 6)
    targets = [*(after + places[:, None] * (mended < stages - 1)), after]
    cost = np.square(wear).sum(0) / 10 + 4 * (repaired < 6)
    return from_outcomes(state, targets, [*rates, 1 - rates.sum()], -cost, 0.995)


def routing(scale: float, random: Random) -> Workload:
    """Forward a packet over lossy links of a network with hubs, until it arrives."""
    count = int(200_000 * scale)
    node, link = product(count, 5)
    neighbour = np.where(link, (count * random.random(len(node)) ** 3).astype(int), node + 1)
    arrives = random.uniform(0.5, 0.95, len(node))
    stray = random.integers(count + 1, size=len(node))
    chances = [arrives, 0.98 - arrives, 0.02]
    targets, delay = [np.where(neighbour, neighbour, count), node, stray], random.uniform(1, 10, len(node))
    return from_outcomes(node, targets, chances, -delay, 1.0, resting=True)


def mountain_car(scale: float, random: Random) -> Workload:
    """Rock a car out of a valley, on an interpolated grid: long spirals with little noise."""
    side = int(500 * scale**0.5)
    place, speed, push = product(side, side, 3)
    x, v = -1.2 + 1.8 * place / (side - 1), -0.07 + 0.14 * speed / (side - 1)
    v = np.clip(v + random.uniform(0.0009, 0.0011) * (push - 1) - 0.0025 * np.cos(3 * x), -0.07, 0.07)
    x, v = np.clip(x + v, -1.2, 0.6), np.where(x + v < -1.2, 0, v)
    row, column = (
        np.clip(share * (side - 1), 0, side - 1.001) for share in ((x + 1.2) / 1.8, (v + 0.07) / 0.14)
    )
    corners = [(down, right) for down in (0, 1) for right in (0, 1)]
    targets = [
        np.where(x >= 0.5, side**2, (row.astype(int) + down) * side + column.astype(int) + right)
        for down, right in corners
    ]
    chances = [abs(1 - down - row % 1) * abs(1 - right - column % 1) for down, right in corners]
    return from_outcomes(place * side + speed, targets, chances, np.full(len(x), -1), 0.999, resting=True)


def forest(scale: float, random: Random) -> Workload:
    """Let a stand grow old or fell it, before a fire does: a million ages, of which few matter."""
    age, fell = product(int(1_000_000 * scale), 2)
    fire, is_old = random.uniform(0.08, 0.12), age == age.max()
    targets = [0 * age, np.where(fell, 0, age + ~is_old)]
    income = np.where(fell, np.sign(age) + is_old, 4 * is_old)
    return from_outcomes(age, targets, [fire, 1 - fire], income, 0.96)


def lake(scale: float, random: Random) -> Workload:
    """Ice that slips two times in three, with holes and one prize: values that spread by diffusion."""
    shape = (int(300 * scale**0.5),) * 2
    holes = np.flatnonzero(random.random(shape) < 0.02).tolist()
    return _walk(np.ones(shape, bool), np.zeros(shape), {**dict.fromkeys(holes, 0), 0: 1}, 2 / 3, 0.99)


def battery(scale: float, random: Random) -> Workload:
    """Buy and sell power against a daily rhythm and a wandering price: a thick cycle of period 24."""
    charges, prices = int(100 * scale**0.5), int(40 * scale**0.5)
    hour, charge, price, trade = product(24, charges, prices, 5)
    after, pull = np.clip(charge + 2 * (trade - 2), 0, charges - 1), (0.5 - price / prices) / 10
    first = ((hour + 1) % 24 * charges + after) * prices
    targets = [first + np.clip(price + shock, 0, prices - 1) for shock in range(-2, 3)]
    tariff = (20 + price + random.uniform(8, 12) * np.sin(hour * np.pi / 12)) / 100
    profit = (charge - after) * tariff * np.where(after > charge, 1.05, 0.95)
    chances = [0.1 - pull, 0.2 - pull, 0.4, 0.2 + pull, 0.1 + pull]
    return from_outcomes((hour * charges + charge) * prices + price, targets, chances, profit, 0.999)


def rooms(scale: float, random: Random) -> Workload:
    """Pass through thousands of small rooms, none of which can be entered again: a row of components."""
    state = product(int(2000 * scale) * 50, 5)[0]
    within = state // 50 * 50 + random.integers(50, size=(5, len(state)))
    targets = [*within[:4], np.minimum(within[4] + 50, state.max() + 1)]
    chances, cost = [0.95 / 4] * 4 + [0.05], random.random(len(state))
    return from_outcomes(state, targets, chances, -cost, 1.0, resting=True)


CLASSIC = maze, maze_total, garnet, inventory, replacement, queue, pricing, gambler
FURTHER = terrain, savings, epidemic, fleet, routing, mountain_car, forest, lake, battery, rooms
FAMILIES: dict[str, Callable[[float, Random], Workload]] = {
    family.__name__: family for family in (*CLASSIC, *FURTHER)
}
