from .estimator import SymbolicRegressor as SymbolicRegressor
from .spaces.program import Program as Program
from .spaces.programs import Programs as Programs
