"""`kind: rules`: state variables, and actions that are small random programs.

The file is read into a `Rulebook` (`reading`, `program`), joined with its parameters into a `Compiler`
(`blocks`), and run on arrays of states (`running`) to find those that can be reached and their rows.
"""

from mdp_engine.readers.rules.definition import RulesWorld, read_rules
from mdp_engine.readers.rules.names import VariableNames

__all__ = ["RulesWorld", "VariableNames", "read_rules"]
