"""A file is replaced only by one of its own kind, and keeps its permissions."""

import os
import sys
from pathlib import Path

import pytest

import mdp_engine

LAB = "a;-1;1;go,1,b,1\nb;5;0\n"
WRITERS = {
    "episodes": "simulate world.lab --runs 2 --record",
    "html": "report world.lab --to",
    **dict.fromkeys(["png", "svg", "pdf"], "solve world.lab --plot"),
    **dict.fromkeys(["yaml", "lab", "csv", "cs747", "npz", "dot"], "convert world.lab --discount 0.5 --to"),
}


@pytest.fixture
def write(mdp, saved):
    saved(LAB, "world.lab")
    return lambda kind: mdp(f"{WRITERS[kind]} out.{kind}")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes")
@pytest.mark.parametrize("kind", WRITERS)
def test_a_file_of_the_same_kind_is_replaced_and_keeps_its_mode(write, kind):
    (file := Path(f"out.{kind}")).touch()
    for mode in (0o600, 0o664):
        file.chmod(mode)
        assert write(kind).status == 0
        assert file.stat().st_mode & 0o777 == mode
    file.chmod(0o444)
    assert f"{file} is read-only" in write(kind).stderr


def test_no_kind_replaces_another(write):
    contents = {
        "grid": mdp_engine.worlds("aima-4x3").encode(),
        "rules": mdp_engine.worlds("forest").encode(),
        "solution": mdp_engine.solve("racing").render("csv").encode(),
        "notes": b"Dear all;\nthe answer is 5.\n",
        "page": b"<!doctype html>\n<title>Home</title>",
        "paper": b"%PDF-1.5\n%\xd0\xd4\xc5\xd8\n",
    }
    for kind in WRITERS:
        write(kind)
        contents[kind] = Path(f"out.{kind}").read_bytes()
    for kind in WRITERS:
        for other in contents.keys() - {kind}:
            (file := Path(f"out.{kind}")).write_bytes(contents[other])
            assert (write(kind).status, file.read_bytes()) == (2, contents[other]), (kind, other)


@pytest.mark.skipif(sys.platform != "linux", reason="needs names that are not UTF-8")
def test_a_latin_1_name_is_no_obstacle(saved):
    world = saved(LAB, os.fsdecode(b"caf\xe9.lab"))
    mdp_engine.report(world, "report.html")
    assert "<h1>café</h1>" in Path("report.html").read_text("utf-8")
    assert mdp_engine.check(world).fields()["name"] == "café"
    assert mdp_engine.load(mdp_engine.convert(world, "copy.yaml").path).name == "café"
    assert mdp_engine.solve(world).render("html").encode()
