"""Markov decision processes: load a world, solve it with a proven bound, and see every update.

Names are imported on first use, so that a program pays only for what it calls.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_EXPORTS = {
    "api.bandits": ("Bandit", "bandit"),
    "api.catalogue": ("check", "new", "schema", "worlds"),
    "api.comparing": ("Comparison",),
    "api.concentration": ("Concentration", "concentration"),
    "api.constraining": ("Solutions", "constraints"),
    "api.convert": ("convert",),
    "api.interchange": ("from_gymnasium", "to_arrays", "to_gymnasium"),
    "api.evaluating": ("Evaluation", "evaluate"),
    "api.learned": ("Learned",),
    "api.learning": ("learn",),
    "api.loading": ("load",),
    "api.policy_changes": ("Thresholds",),
    "api.reporting": ("Report", "report"),
    "api.simulating": ("simulate",),
    "api.simulation": ("Simulation",),
    "api.searching": ("Search", "search"),
    "api.solution": ("Solution",),
    "api.solving": ("solve",),
    "api.varying": ("thresholds",),
    "model.errors": ("WorldError",),
    "model.model": ("Model",),
    "readers.arrays": ("from_arrays",),
    "readers.world": ("World",),
}
_HOME = {name: module for module, names in _EXPORTS.items() for name in names}

if TYPE_CHECKING:
    from mdp_engine.api.bandits import Bandit as Bandit
    from mdp_engine.api.bandits import bandit as bandit
    from mdp_engine.api.catalogue import check as check
    from mdp_engine.api.catalogue import new as new
    from mdp_engine.api.catalogue import schema as schema
    from mdp_engine.api.catalogue import worlds as worlds
    from mdp_engine.api.comparing import Comparison as Comparison
    from mdp_engine.api.concentration import Concentration as Concentration
    from mdp_engine.api.concentration import concentration as concentration
    from mdp_engine.api.constraining import Solutions as Solutions
    from mdp_engine.api.constraining import constraints as constraints
    from mdp_engine.api.convert import convert as convert
    from mdp_engine.api.evaluating import Evaluation as Evaluation
    from mdp_engine.api.evaluating import evaluate as evaluate
    from mdp_engine.api.interchange import from_gymnasium as from_gymnasium
    from mdp_engine.api.interchange import to_arrays as to_arrays
    from mdp_engine.api.interchange import to_gymnasium as to_gymnasium
    from mdp_engine.api.learned import Learned as Learned
    from mdp_engine.api.learning import learn as learn
    from mdp_engine.api.loading import load as load
    from mdp_engine.api.policy_changes import Thresholds as Thresholds
    from mdp_engine.api.reporting import Report as Report
    from mdp_engine.api.reporting import report as report
    from mdp_engine.api.searching import Search as Search
    from mdp_engine.api.searching import search as search
    from mdp_engine.api.simulating import simulate as simulate
    from mdp_engine.api.simulation import Simulation as Simulation
    from mdp_engine.api.solution import Solution as Solution
    from mdp_engine.api.solving import solve as solve
    from mdp_engine.api.varying import thresholds as thresholds
    from mdp_engine.model.errors import WorldError as WorldError
    from mdp_engine.model.model import Model as Model
    from mdp_engine.readers.arrays import from_arrays as from_arrays
    from mdp_engine.readers.world import World as World
else:
    __all__ = sorted(_HOME)

    def __getattr__(name: str) -> Any:
        if name not in _HOME:
            raise AttributeError(f"module 'mdp_engine' has no attribute '{name}'")
        return getattr(import_module(f"mdp_engine.{_HOME[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
