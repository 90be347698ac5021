# Every public name, once: type checkers read this file, and so does `lazy_loader` at run time.

from .api.bandits import Bandit as Bandit
from .api.bandits import bandit as bandit
from .api.catalogue import check as check
from .api.catalogue import new as new
from .api.catalogue import schema as schema
from .api.catalogue import worlds as worlds
from .api.comparison import Comparison as Comparison
from .api.concentration import Concentration as Concentration
from .api.concentration import concentration as concentration
from .api.constraining import Solutions as Solutions
from .api.constraining import constraints as constraints
from .api.convert import convert as convert
from .api.evaluating import Evaluation as Evaluation
from .api.evaluating import evaluate as evaluate
from .api.interchange import from_arrays as from_arrays
from .api.interchange import from_gymnasium as from_gymnasium
from .api.interchange import to_arrays as to_arrays
from .api.interchange import to_gymnasium as to_gymnasium
from .api.learned import Learned as Learned
from .api.learning import learn as learn
from .api.loading import load as load
from .api.policy_changes import Thresholds as Thresholds
from .api.reporting import Report as Report
from .api.reporting import report as report
from .api.searched import Search as Search
from .api.searching import search as search
from .api.simulating import simulate as simulate
from .api.simulation import Simulation as Simulation
from .api.solution import Solution as Solution
from .api.solving import solve as solve
from .api.varying import thresholds as thresholds
from .model.errors import WorldError as WorldError
from .model.model import Model as Model
from .readers.world import World as World

__version__: str
