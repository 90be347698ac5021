"""Time every command, output format and API function on generated worlds, against loading and solving.

    python benchmarks/commands.py [--sizes small middling large huge] [--worlds grid ...] [--only REGEX]

A command is a whole process, timed with its peak memory, and its ratio is to a plain `mdp solve`. A call
is made on a world that is already loaded and solved, and its ratio is to those two steps together.
Run it twice after an installation: the first run also compiles the engine's loops.
"""

import argparse
import os
import random
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections import deque
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import chdir
from math import isqrt
from pathlib import Path
from threading import Timer

STATES = {"small": 30, "middling": 10_000, "large": 1_000_000, "huge": 10_000_000}
OUTPUTS = ["--all", "-o json", "-o csv", "-o markdown", "-o latex"]
LEARN = "learn {world} --steps 1000000 --seed 1"

COMMANDS = [
    "solve {world}",
    "check {world}",
    *(f"solve {{world}} {output}" for output in [*OUTPUTS, "-o lab", "-o cs747", "--plot out.png"]),
    *(f"solve {{world}} --q {output}" for output in ["", *OUTPUTS]),
    *(f"solve {{world}} --horizon 5 {output}" for output in ["", *OUTPUTS]),
    "solve {world} --sweeps 5 --trace-state {state}",
    "solve {world} --compare discount=0.5,0.9 -o csv",
    *(f"evaluate {{world}} --policy uniform {output}" for output in ["", *OUTPUTS]),
    *(f"{LEARN} {output}" for output in ["", *OUTPUTS, "--plot out.png", "--record out.csv"]),
    *(f"simulate {{world}} --seed 1 {output}" for output in ["", "-o json", "--plot out.png"]),
    *(f"search {{world}} --state {{state}} --seed 1 {output}" for output in ["", "-o json", "--tree dot"]),
    "thresholds {world} --vary discount --from 0.9 --to 0.9001",
    "report {world} --to out.html",
    *(f"convert {{world}} --to out.{suffix}" for suffix in ["npz", "csv", "cs747", "yaml", "dot"]),
]
TRACES = ["solve {world} --trace", "solve {world} --trace -o json", f"{LEARN} --trace"]
"""Timed to their first megabyte, which shows whether they stream."""
WITHOUT_A_WORLD = [
    "worlds",
    "new rules",
    "schema rules",
    "bandit --arms 0.7,0.6,0.3 --plays 1000 --seed 1",
    "concentration --mean 0.3 --epsilon 0.05 --samples 1..1000 --seed 1",
    "constraints curves",
]
CALLS = [
    "mdp.check(world)",
    "list(world.model.states)",
    "solution[state]",
    "solution.policy",
    "repr(solution)",
    "solution._repr_html_()",
    "solution.fields()",
    "solution.render('json')",
    "solution.render('csv')",
    "mdp.evaluate(world, solution)",
    "mdp.simulate(world, policy=solution, seed=1)",
    "mdp.learn(world, steps=1_000_000, seed=1)",
    "mdp.search(world, state, seed=1)",
    "mdp.thresholds(world, 'discount', 0.9, 0.9001)",
    "mdp.report(world)",
    "mdp.convert(world, 'out.npz')",
    "mdp.from_arrays(**mdp.to_arrays(world)._asdict())",
    "mdp.to_gymnasium(world).reset(seed=1)",
]
NAMES = {}
"""What a worker's calls can use."""

RULES = """\
kind: rules
discount: 0.95
variables: {{stock: 0..{most}, price: 0..{most}, busy: bool}}
states: all
start: {{stock: 0, price: 0, busy: false}}
actions:
  trade:
    args: {{amount: -1..1}}
    when: 0 <= stock + amount <= {most}
    draw: {{move: {{-1: 0.45, 1: 0.55}}, rush: bernoulli(0.7 if busy else 0.2)}}
    reward: -amount * (1 + price / {most}) - 0.05 * abs(amount) * busy - 0.01 * stock / {most}
    next:
      stock: stock + amount
      price: clip(price + move, 0, {most})
      busy: rush
"""


def write_grid(states):
    """Scattered walls, prizes and pits. Like the other two, it returns its file and the name of a state."""
    side, choices = isqrt(states * 10 // 9), random.Random(1).choices
    with Path("grid.yaml").open("w") as file:
        file.write("kind: grid\ndiscount: 0.95\nstep_reward: -0.02\nslip: 0.2\nmap: |\n")
        for _ in range(side - 1):
            file.write(f"  {' '.join(choices(['.', '#', '1', '-1'], [89, 10, 0.5, 0.5], k=side))}\n")
        file.write(f"  S {'. ' * (side - 2)}1\n")
    return "grid.yaml", "(1,1)"


def write_rules(states):
    Path("rules.yaml").write_text(RULES.format(most=isqrt(states // 2)))
    return "rules.yaml", "stock=1,price=1,busy=true"


def write_table(states):
    """Random successors. It has a tenth of the states, and so about a line for each state of the others."""
    count, draws = states // 10, random.Random(1)
    with Path("table.csv").open("w") as file:
        file.write("state,action,next_state,probability,reward\n")
        for state in range(count):
            for action in ("keep", "mend", "sell"):
                for chance in (0.5, 0.3, 0.2):
                    file.write(f"s{state},{action},s{draws.randrange(count)},{chance},{draws.random():.2f}\n")
    return "table.csv", "s0"


WORLDS = {"grid": write_grid, "rules": write_rules, "table": write_table}


def run_command(command, patience, most_bytes=None):
    """Seconds and peak megabytes or, in their place, why there are none."""
    began, arguments = time.perf_counter(), [sys.executable, "-m", "mdp_engine", *shlex.split(command)]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        (timer := Timer(patience, process.kill)).start()
        while process.stdout.read(most_bytes or 1 << 20) and not most_bytes:
            pass
        process.stdout.close()
        _, status, usage = os.wait4(process.pid, 0)
        timer.cancel()
    seconds, code = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
    if code:
        return f"over {patience} s" if seconds > patience else "refused" if code == 2 else f"status {code}"
    return seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def run_call(call, patience):
    """In a worker, which an alarm ends: Python cannot interrupt a library's own loop."""
    import mdp_engine

    NAMES["mdp"], began = mdp_engine, time.perf_counter()
    signal.alarm(patience)
    try:
        exec(call, NAMES)
    except mdp_engine.WorldError:
        return "refused"
    finally:
        signal.alarm(0)
    return time.perf_counter() - began, None


def calls_on(world, state, calls, patience):
    """Not in this process, whose memory would count towards each later command's peak."""
    first = f"world = mdp.load({world!r}, discount=0.95); solution = mdp.solve(world); state = {state!r}"
    waiting = deque([("load and solve", first), *zip(calls, calls, strict=True)])
    while waiting:
        with ProcessPoolExecutor(1) as pool:
            pool.submit(run_call, first, 0).result()
            try:
                while waiting:
                    step, call = waiting.popleft()
                    yield step, pool.submit(run_call, call, patience).result()
            except BrokenExecutor:
                yield step, f"over {patience} s"


def with_ratios(results):
    """Each step's cell of the table, also shown as it comes. The first is the one to compare with."""
    cells, base = {}, None
    for step, result in results:
        base = base or result
        cells[step] = result if isinstance(result, str) else cell(*result, base)
        print(f"{cells[step]:>23}  {step}", file=sys.stderr)
    return cells


def cell(seconds, megabytes, base):
    ratio = "" if isinstance(base, str) else f"{seconds / base[0]:.1f}x"
    return f"{seconds:.2f} s {ratio:>6} {f'{megabytes:.0f} MB' if megabytes else '':>7}"


def commands_on(world, state, commands, patience):
    for command in commands:
        typed = command.format(world=f"{world} --discount 0.95", state=shlex.quote(state))
        result = run_command(typed, patience, 1 << 20 if command in TRACES else None)
        yield f"mdp {command.format(world='W', state='S').strip()}", result


def column(write, states, wanted, patience):
    file, state = write(states)
    commands = [COMMANDS[0], *filter(wanted, COMMANDS[1:] + TRACES)]
    cells = with_ratios(commands_on(file, state, commands, patience))
    calls = list(filter(wanted, CALLS))
    return cells | with_ratios(calls_on(file, state, calls, patience)) if calls else cells


def print_table(columns):
    steps = list(dict.fromkeys(step for cells in columns.values() for step in cells))
    width = max(map(len, steps))
    print(" " * width, *(f"{title:>23}" for title in columns))
    for step in steps:
        print(step.ljust(width), *(f"{cells.get(step, ''):>23}" for cells in columns.values()))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--sizes", nargs="+", choices=STATES, default=["small", "middling", "large"])
    parser.add_argument("--worlds", nargs="+", choices=WORLDS, default=list(WORLDS))
    parser.add_argument("--only", default="", help="time only the steps that match this")
    parser.add_argument("--patience", type=int, default=120, help="the seconds after which a step is stopped")
    options = parser.parse_args()
    wanted, columns = re.compile(options.only).search, {}
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for size in options.sizes:
            for world in options.worlds:
                print(f"timing the {size} {world}", file=sys.stderr)
                columns[f"{size} {world}"] = column(WORLDS[world], STATES[size], wanted, options.patience)
        if commands := list(filter(wanted, WITHOUT_A_WORLD)):
            results = ((f"mdp {command}", run_command(command, options.patience)) for command in commands)
            columns["no world"] = with_ratios(results)
    print_table(columns)


if __name__ == "__main__":
    main()
