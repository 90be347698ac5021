"""A kernel compiles whatever ran before it and whatever its cache holds, and leaves other code alone."""

import json
import os
import subprocess
import sys

import pytest


def test_a_compiled_simulation_needs_no_other_kernel_first(mdp_process, tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    ran = mdp_process(
        "simulate", "racing", "--start", "cool", "--runs", 20_000, "--seed", 1, "-o", "json", env=environment
    )
    assert "Compiling" in ran.stderr
    assert json.loads(ran.stdout)["mean"] == pytest.approx(15.5, abs=0.1)


def test_playing_a_small_world_for_long_compiles_no_solver(mdp_process, tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    mdp_process("simulate", "frozen-lake", "--runs", 20_000, "--seed", 1, env=environment)
    compiled = {file.name.partition(".")[0] for file in tmp_path.rglob("*.nbi")}
    assert compiled == {"playing"}


TRIANGLE = """
import numba.experimental
from mdp_engine.support.kernels import Kernel

@Kernel
def triangle(count):
    total = 0
    for number in range(count + 1):
        total += number
    return total

print(triangle.sized(10**7)(100))

@numba.experimental.jitclass([("x", numba.float64)])
class Mine:
    def __init__(self, x):
        self.x = x

print(Mine(1.5).x)
"""


@pytest.fixture
def compiles(saved, tmp_path):
    """Runs a kernel and then the user's own Numba code, and says whether the kernel had to be compiled."""
    command = [sys.executable, saved(TRIANGLE, "triangle.py")]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def run():
        ran = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        assert ran.stdout.split() == ["5050", "1.5"], ran.stderr
        return "Compiling" in ran.stderr

    return run


def test_loading_a_kernel_leaves_most_of_numba_unimported(saved, tmp_path):
    script = TRIANGLE.partition("@numba")[0].replace("import numba.experimental", "import sys")
    command = [sys.executable, saved(f"{script}print('numba.np.linalg' in sys.modules)", "light.py")]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    said = [subprocess.check_output(command, env=environment, text=True).split() for _ in range(2)]
    assert said == [["5050", "True"], ["5050", "False"]]


def zeroed(data):
    middle = len(data) // 4
    return data[:middle] + bytes(64) + data[middle + 64 :]


@pytest.mark.parametrize(("files", "damage"), [("*.nb?", lambda data: data[:20]), ("*.nbc", zeroed)])
def test_a_damaged_cache_is_mended(compiles, tmp_path, files, damage):
    assert compiles()
    for file in tmp_path.rglob(files):
        file.write_bytes(damage(file.read_bytes()))
    assert compiles()
    assert not compiles()


def test_a_cache_that_cannot_be_written_is_no_obstacle(compiles, tmp_path):
    compiles()
    for file in list(tmp_path.rglob("*.nb?")):
        file.unlink()
        file.mkdir()
    assert compiles()
