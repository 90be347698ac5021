"""How many threads are used, and from where they can be."""

import os
import subprocess
import sys
import threading

import pytest

from mdp_engine import WorldError, set_threads
from mdp_engine.support import threads


@pytest.fixture(autouse=True)
def eight_cores(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr(threads, "_CGROUP", tmp_path)
    monkeypatch.setattr(threads, "_most_threads", None)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


@pytest.mark.parametrize(
    ("text", "count"), [("1", 1), (" 3,2", 3), ("64", 8), ("0", 8), ("", 8), ("many", 8)]
)
def test_omp_num_threads_is_honoured(monkeypatch, text, count):
    monkeypatch.setenv("OMP_NUM_THREADS", text)
    assert threads.core_count() == count


@pytest.mark.parametrize(
    ("files", "count"),
    [
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu.max": "max 100000\n"}, 8),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 8),
    ],
)
def test_a_containers_quota_is_honoured(tmp_path, files, count):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert threads.core_count() == count


def test_the_option_comes_before_the_environment(monkeypatch, mdp):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert (mdp("solve racing --threads 3").status, threads.core_count()) == (0, 3)
    set_threads(1)
    assert set(threads.in_parallel(lambda _: threading.get_ident(), range(9))) == {threading.get_ident()}
    set_threads(None)
    assert threads.core_count() == 2
    with pytest.raises(WorldError, match="threads"):
        set_threads(0)


def test_a_parts_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        threads.in_parallel(lambda part: 1 / part, [1, 0])
    assert threads.in_parallel(abs, range(-20, 0)) == list(range(20, 0, -1))


LATE = """
import threading

def late():
    threading.main_thread().join()
    import mdp_engine
    from scipy import sparse
    model = mdp_engine.from_arrays([sparse.eye_array(300_000)], [1] * 300_000, discount=0.5)
    print(round(mdp_engine.solve(model, method="value").values.max(), 4))
    print(round(mdp_engine.solve("racing", method="linear").values[0], 4))

threading.Thread(target=late).start()
"""


def test_a_solve_works_in_a_thread_that_outlives_the_main_one():
    ran = subprocess.run([sys.executable, "-c", LATE], capture_output=True, text=True, check=False)
    assert ran.stdout.split() == ["2.0", "15.5"], ran.stderr
