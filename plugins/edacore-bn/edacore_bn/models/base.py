"""What the models that connect variables share."""

from typing import ClassVar, Generic, TypeVar

from edacore import Distribution, Model, Problem
from edacore_bn.alphabets import MOST_VALUES, SPACES, alphabet_of, require_alphabet

D = TypeVar("D", bound=Distribution)


class LinkageModel(Model[D], Generic[D]):
    """A model that connects variables, where the restrictions allow it."""

    spaces = SPACES
    uses: ClassVar[dict[str, object]] = {"restriction": "none"}

    def check(self, problem: Problem) -> None:
        require_alphabet(problem, MOST_VALUES, '; "umda", "pbil" and "cga" take any number')

    def memory(self, problem: Problem, population: int) -> float:
        # That of the pairs depends on the restrictions, so it is checked when they are listed.
        alphabet = alphabet_of(problem)
        return float(12 * population * len(alphabet) + 16 * alphabet.sum() * alphabet.max())
