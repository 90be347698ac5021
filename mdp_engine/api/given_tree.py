"""`search` on a file of `kind: tree`: back a playout up, and select."""

from typing import cast

import numpy as np

from mdp_engine.api.results.given_tree import TreeAnalysis
from mdp_engine.mcts.given import GivenTree
from mdp_engine.readers.world import World
from mdp_engine.readers.yaml.tree import TreeFile
from mdp_engine.render.given_trees import record
from mdp_engine.support.errors import listing, refusal, suggestion


def analysis_of(file: World, state: str | None, winner: str | None, exploration: float) -> TreeAnalysis:
    tree = cast(TreeFile, file.definition).tree()
    if len(set(children := [tree.names[child] for child in tree.children()])) < len(children):
        raise refusal(f"two children of the root have one name: {listing(children)}", "rename one")
    if winner is None:
        if state is not None:
            raise refusal("in a given tree, --state is where a playout begins", "give its --winner too")
        return TreeAnalysis(file.name, tree, tree, exploration, None, None)
    results = {tree.players[0]: 0, tree.players[1]: 1, "draw": 0.5}
    if not (named := [name for name in results if name.casefold() == str(winner).casefold()]):
        raise refusal(f"there is no player '{winner}'", suggestion(str(winner), results))
    leaf = _new_leaf(tree, exploration) if state is None else _node_called(tree, state)
    return TreeAnalysis(file.name, tree, tree.backed_up(leaf, results[named[0]]), exploration, leaf, named[0])


def _new_leaf(tree: GivenTree, exploration: float) -> int:
    """The only node without playouts, or else the one that selection reaches."""
    untried, reached = np.flatnonzero(tree.playouts == 0).tolist(), tree.selected_path(exploration)[-1]
    if len(untried) > 1 and reached not in untried:
        fix = f"say where the playout begins with --state: {listing(tree.names[node] for node in untried)}"
        raise refusal("several nodes are at 0/0, and selection reaches none of them", fix)
    return int(untried[0]) if len(untried) == 1 else reached


def _node_called(tree: GivenTree, name: str) -> int:
    """By its name, or else by its wins/playouts."""
    for labels in (tree.names, [record(tree, node) for node in range(len(tree.names))]):
        if labels.count(name) > 1:
            raise refusal(f"several nodes are '{name}'", "give the one that you mean a name of its own")
        if name in labels:
            return labels.index(name)
    raise refusal(f"there is no node '{name}'", suggestion(name, tree.names))
