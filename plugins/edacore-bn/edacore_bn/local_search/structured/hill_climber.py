"""The deterministic hill climber of section 3 in Hauschild and Pelikan (2008)."""

from edacore import Context, Costs, Genomes, LocalSearch, Population, Problem, Steps
from edacore_bn.alphabets import MOST_TRIED, SPACES, require_alphabet
from edacore_bn.local_search.black_box.steepest import climb_black_box
from edacore_bn.local_search.structured.quadratic import climb_quadratic
from edacore_bn.local_search.structured.tabular import climb_tables


class HillClimber(LocalSearch):
    """Makes the change of one variable that improves most, until none improves.

    It is incremental where the problem shows its structure, and else goes through the objective.
    """

    spaces = SPACES

    def check(self, problem: Problem) -> None:
        require_alphabet(problem, MOST_TRIED)

    def improve(self, genomes: Genomes, costs: Costs | None, context: Context) -> Steps[Population]:
        structure, sign = context.problem.structure, context.problem.sign
        if structure is None:
            return (yield from climb_black_box(genomes, costs, context))
        climb = climb_tables if structure.quadratic is None else climb_quadratic
        work = climb(genomes, structure, sign)
        return (yield from context.evaluate(genomes, work))
