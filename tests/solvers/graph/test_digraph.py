"""Searches of random graphs, against SciPy's and against the transitive closure."""

import numpy as np
import pytest
from scipy.sparse import csgraph, csr_array

from mdp_engine.solvers.graph.digraph import UNREACHED, Graph
from mdp_engine.support.kernels import Kernel


@pytest.fixture(params=[False, True], ids=["plain", "compiled"])
def graphs(request, monkeypatch):
    """With repeated edges and self-loops, each beside its adjacency matrix. A third have no other cycle."""
    monkeypatch.setattr(Kernel, "always", request.param)
    made = []
    for seed in range(150):
        random = np.random.default_rng(seed)
        count = int(random.integers(1, 25))
        source, target = random.integers(count, size=(2, random.integers(3 * count)))
        if seed % 3 == 0:
            source, target = random.permutation(count)[np.sort([source, target], axis=0)]
        order = np.argsort(source, kind="stable")
        start = np.searchsorted(source[order], np.arange(count + 1)).astype(np.int32)
        matrix = np.zeros((count, count), bool)
        matrix[source, target] = True
        made.append((Graph(start, target[order].astype(np.int32)), matrix))
    return made


def reachable(matrix):
    return np.isfinite(csgraph.shortest_path(csr_array(matrix), unweighted=True))


def test_components_are_the_classes_of_mutual_reachability_in_reverse_topological_order(graphs):
    for graph, matrix in graphs:
        (order, label, _, cycles, *counts), cyclic = graph.components, graph.components.cyclic
        assert np.array_equal(label[:, None] == label, reachable(matrix) & reachable(matrix).T)
        source, target = np.nonzero(matrix)
        assert (label[source] >= label[target]).all()
        assert sorted(order) == list(range(len(matrix)))
        assert (np.diff(label[order]) >= 0).all()
        places = np.flatnonzero(np.bincount(label)[label[order]] > 1)
        assert (cyclic.start, cyclic.stop) == ((places[0], places[-1] + 1) if len(places) else (0, 0))
        assert [place for first, stop in cycles for place in range(first, stop)] == places.tolist()
        assert len(cycles) == (np.bincount(label) > 1).sum()
        loops = matrix.diagonal()[np.bincount(label)[label] == 1].sum()
        assert counts == [loops, len(places), np.bincount(label).max()]


def test_an_acyclic_graph_is_recognised_with_its_heights_and_self_loops(graphs):
    found = 0
    for graph, matrix in graphs:
        others = matrix & ~np.eye(len(matrix), dtype=bool)
        is_acyclic = (reachable(matrix) & reachable(matrix).T).sum() == len(matrix)
        assert (graph.acyclic is not None) == is_acyclic
        if is_acyclic:
            height = np.zeros(len(matrix), int)
            for _ in matrix:
                height = 1 + (others * height).max(axis=1)
            assert graph.acyclic.height.tolist() == height.tolist()
            assert graph.acyclic.self_loops == matrix.trace()
            found += 1
    assert 50 <= found < len(graphs)


def test_the_transpose_has_each_edge_once_and_no_self_loop(graphs):
    for graph, matrix in graphs:
        back = graph.reversed()
        edges = zip(back.target, np.repeat(np.arange(len(matrix)), np.diff(back.edge_start)), strict=True)
        assert sorted(edges) == [edge for edge in zip(*np.nonzero(matrix), strict=True) if edge[0] != edge[1]]


def test_breadth_first_search_finds_the_distance_from_the_nearest_source(graphs):
    for graph, matrix in graphs:
        sources = np.arange(0, len(matrix), 7)
        distance = csgraph.shortest_path(csr_array(matrix), unweighted=True)[sources].min(axis=0)
        search = graph.breadth_first(sources)
        assert search.distance.tolist() == np.minimum(distance, UNREACHED).tolist()
        assert distance[search.order].tolist() == sorted(distance[np.isfinite(distance)])


def test_a_long_cycle_needs_no_recursion_and_is_deep(compiled):
    count = 200_000
    ring = Graph(np.arange(count + 1, dtype=np.int32), (np.arange(1, count + 1) % count).astype(np.int32))
    assert not ring.components.label.any()
    assert ring.is_deep
    network = np.random.default_rng(0).integers(count, size=10 * count, dtype=np.int32)
    assert not Graph(np.arange(0, 10 * count + 1, 10, dtype=np.int32), network).is_deep
