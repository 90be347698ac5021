"""Playouts a second of `search` on tic-tac-toe, beside the same search in plain Python.

    python benchmarks/search_playouts.py [--iterations 100000]

Both grow a tree of the same size from the empty board, with the same exploration. The engine is timed
through `mdp_engine.search`, once its world and its loops are compiled.
"""

import argparse
import math
import random
import time

import mdp_engine

LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


def winner(board):
    for a, b, c in LINES:
        if board[a] and board[a] == board[b] == board[c]:
            return board[a]
    return 0


def moves(board):
    return [] if winner(board) else [cell for cell in range(9) if not board[cell]]


class Node:
    def __init__(self, board, player, parent=None):
        self.board, self.player, self.parent = board, player, parent
        self.untried, self.children = moves(board), []
        self.visits = self.total = 0

    def select(self, exploration):
        log_visits = math.log(self.visits)
        return max(
            self.children,
            key=lambda child: (
                self.player * child.total / child.visits + exploration * math.sqrt(log_visits / child.visits)
            ),
        )

    def expand(self):
        board = self.board.copy()
        board[self.untried.pop(random.randrange(len(self.untried)))] = self.player
        self.children.append(Node(board, -self.player, self))
        return self.children[-1]

    def play_out(self):
        board, player = self.board.copy(), self.player
        while free := moves(board):
            board[random.choice(free)] = player
            player = -player
        return winner(board)


def plain_search(iterations, exploration):
    root = Node([0] * 9, 1)
    for _ in range(iterations):
        node = root
        while node.children and not node.untried:
            node = node.select(exploration)
        if node.untried:
            node = node.expand()
        value = node.play_out()
        while node:
            node.visits += 1
            node.total += value
            node = node.parent


def fastest(run, repeats):
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        run()
        times.append(time.perf_counter() - began)
    return min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--iterations", type=int, default=100_000)
    iterations = parser.parse_args().iterations
    world = mdp_engine.load("tic-tac-toe")
    exploration = mdp_engine.search(world, iterations=1_000_000, seed=1).exploration
    random.seed(1)
    plain = iterations / fastest(lambda: plain_search(iterations, exploration), 2)
    engine = iterations / fastest(lambda: mdp_engine.search(world, iterations=iterations, seed=1), 10)
    print(f"plain Python  {plain:12,.0f} playouts a second")
    print(f"mdp-engine    {engine:12,.0f} playouts a second, {engine / plain:.0f} times as many")


if __name__ == "__main__":
    main()
