"""Time `mdp_engine.solve`, with its defaults, against the best setting of the best peer.

    pip install quantecon mdpsolver stormpy
    python benchmarks/race.py [FAMILY ...] [--scale 1] [--seed 0] [--shuffle] [--search]

Every entrant has a process to itself, and its quickest try counts, if its values are within the
error asked for. Loading a model is not timed.
"""

import argparse
import multiprocessing
import sys
import time
from statistics import geometric_mean

import numpy as np
from families import CLASSIC, FAMILIES
from peers import ERROR, SETTINGS, NotApplicable, with_engine
from workload import Workload, shuffled

# What --search found at scale 1.
BEST_SETTING = {
    "maze": "QuantEcon modified, 20",
    "maze_total": "Storm default",
    "garnet": "QuantEcon modified, 20",
    "inventory": "QuantEcon policy",
    "replacement": "QuantEcon policy",
    "queue": "QuantEcon modified, 100",
    "pricing": "Storm default",
    "gambler": "Storm sound",
    "terrain": "Storm default",
    "savings": "QuantEcon modified, 100",
    "epidemic": "QuantEcon policy",
    "fleet": "QuantEcon modified, 20",
    "routing": "Storm default",
    "mountain_car": "QuantEcon modified, 20",
    "forest": "QuantEcon modified, 20",
    "lake": "Storm sound",
    "battery": "Storm default",
    "rooms": "Storm sound",
}


def _enter(setting: str | None, workload: Workload, tries: int, results) -> None:
    try:
        for _ in range(tries):
            call = (SETTINGS[setting] if setting else with_engine)(workload)
            results.send(None)
            start = time.perf_counter()
            values = call()
            results.send((time.perf_counter() - start, values))
    except NotApplicable:
        return


def quickest(
    setting: str | None, workload: Workload, tries: int, patience: float
) -> tuple[float, np.ndarray | None]:
    """The time and values of a peer's setting or, given None, of the engine."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    entrant = multiprocessing.Process(target=_enter, args=(setting, workload, tries, sender))
    entrant.start()
    sender.close()
    finished = [(np.inf, None)]
    try:
        while receiver.recv() is None and receiver.poll(patience):
            finished.append(receiver.recv())
    except EOFError:
        pass
    finally:
        entrant.kill()
        entrant.join()
    return min(finished, key=lambda result: result[0])


def race(name: str, options: argparse.Namespace) -> float:
    random = np.random.default_rng(options.seed)
    workload = FAMILIES[name](options.scale, random)
    workload = shuffled(workload, random) if options.shuffle else workload
    ours, values = quickest(None, workload, options.tries, 600)
    if values is None:
        raise SystemExit(f"{name}: the engine gave no answer")
    rival, theirs = "none in the time allowed", options.patience
    for setting in SETTINGS if options.search else [BEST_SETTING[name]]:
        # A first try may have compiling to do, so it gets more time than the best so far.
        seconds, found = quickest(setting, workload, options.tries, min(options.patience, theirs + 2))
        if seconds < theirs and (gap := np.abs(found - values).max()) > 2 * ERROR:
            print(f"{name}: {setting} took {seconds:.3f} s, but is off by {gap:.0e}", file=sys.stderr)
        elif seconds < theirs:
            rival, theirs = setting, seconds
    size = f"{workload.moves.shape[1]:,} | {workload.moves.nnz:,}"
    times = f"{theirs:.3f} | {ours:.3f} | {theirs / ours:.1f}"
    print(f"| {name} | {size} | {rival} | {times} |", flush=True)
    return theirs / ours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("families", nargs="*", default=FAMILIES, help=", ".join(FAMILIES))
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tries", type=int, default=3)
    parser.add_argument("--patience", type=float, default=60, help="seconds that a peer gets for a try")
    parser.add_argument("--shuffle", action="store_true", help="number the states at random")
    parser.add_argument("--search", action="store_true", help="try every setting of every peer")
    options = parser.parse_args()
    print("| family | states | transitions | fastest peer | peer, s | engine, s | ratio |")
    print("|---|--:|--:|---|--:|--:|--:|")
    ratios = {name: race(name, options) for name in options.families}
    classic = [ratio for name, ratio in ratios.items() if FAMILIES[name] in CLASSIC]
    for group, found in (("classic families", classic), ("all families", list(ratios.values()))):
        if found:
            print(f"\nOn {group}: geometric mean {geometric_mean(found):.1f}, least {min(found):.1f}")


if __name__ == "__main__":
    main()
