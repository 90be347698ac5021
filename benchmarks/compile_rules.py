"""Time the compiling of rules worlds, and race Storm on the tandem queue.

    python benchmarks/compile_rules.py [--room 999]

The race needs `pip install stormpy`. Each side is timed from its text to its finished sparse model.
"""

import argparse
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np

from mdp_engine.readers.load import read_world
from mdp_engine.readers.world import Settings

WORLDS = [
    ("car-rental", {}),
    ("casino-blackjack", {}),
    ("tic-tac-toe", {}),
    ("blackjack", {"limit": 1_000_000}),
    ("gambler", {"goal": 4_000}),
    ("inventory", {"shelf": 30, "largest_order": 10, "lead_time": 3}),
]

COMMAND = """
  [serve{a}{b}] true ->
      0.25 : (first' = min(first + 1, room))
    + {passes} : (first' = first - moves) & (second' = second + moves)
    + {leaves} : (second' = max(second - 1, 0))
    + {rests} : true;"""
PRISM = """mdp
const int room = {room};
formula moves = (first > 0 & second < room) ? 1 : 0;
module queues
  first : [0..room] init 0;
  second : [0..room] init 0;{commands}
endmodule
rewards "cost"{costs}
endrewards
"""


def tandem_queue_in_prism(room):
    commands = costs = ""
    for a, b in [(0, 0), (0, 1), (1, 0), (1, 1)]:
        passes, leaves, rests = (20 + 15 * a) / 100, (20 + 15 * b) / 100, (35 - 15 * (a + b)) / 100
        commands += COMMAND.format(a=a, b=b, passes=passes, leaves=leaves, rests=rests)
        costs += f"\n  [serve{a}{b}] true : 0.01 * (first + 1.5 * second) + {0.4 * (a + b)};"
    return PRISM.format(room=room, commands=commands, costs=costs)


def timed(build):
    began = time.perf_counter()
    built = build()
    return built, time.perf_counter() - began


def compiled(name, params):
    return read_world(name, Settings(params=params)).model


def report(name, params):
    model, seconds = timed(lambda: compiled(name, params))
    size = f"{model.state_count:,} states, {model.transition_count:,} transitions"
    print(f"{name} {params or ''}: {size}, {seconds:.2f} s")
    return model, seconds


def report_memory(room):
    tracemalloc.start()
    model = compiled("tandem-queue", {"room": room})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    size = sum(array.nbytes for array in vars(model).values() if isinstance(array, np.ndarray))
    print(f"peak memory {peak / 1e6:.0f} MB for a model of {size / 1e6:.0f} MB: {peak / size:.2f} times")


def race_storm(room, model, seconds):
    try:
        import stormpy
    except ImportError:
        print("stormpy is not installed, so there is no race")
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tandem-queue.prism")
        path.write_text(tandem_queue_in_prism(room))
        theirs, their_seconds = timed(lambda: stormpy.build_model(stormpy.parse_prism_program(str(path))))
    if (theirs.nr_states, theirs.nr_transitions) != (model.state_count, model.transition_count):
        raise SystemExit("the two models differ in size")
    print(f"Storm builds the same in {their_seconds:.2f} s: {their_seconds / seconds:.1f} times as long")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--room", type=int, default=999)
    room = parser.parse_args().room
    for name, params in WORLDS:
        report(name, params)
    race_storm(room, *report("tandem-queue", {"room": room}))
    report_memory(room)


if __name__ == "__main__":
    main()
