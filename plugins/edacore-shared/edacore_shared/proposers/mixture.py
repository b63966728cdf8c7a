"""Several proposers that share the workers."""

import numpy as np
from pydantic import Field

from edacore import Context, Problem, Proposer, Steps, Unfit


class Mixture(Proposer):
    """Gives each idle worker to one of several proposers, which all learn from every result."""

    objectives = "any"

    proposers: tuple[Proposer, ...] = Field(min_length=2, description="They get equal shares.")

    def check(self, problem: Problem) -> None:
        for proposer in self.proposers:
            if proposer.objectives not in ("any", "several" if problem.objectives > 1 else "one"):
                raise Unfit(f"one of its proposers is for {proposer.objectives} objective(s)")
            proposer.check(problem)

    def fill(self, count: int, context: Context) -> Steps[None]:
        turn, parts = context.saved.get("turn", 0), len(self.proposers)
        context.saved["turn"] = (turn + count) % parts
        shares = np.bincount(np.arange(turn, turn + count) % parts).tolist()
        fills = [
            self.proposers[part].fill(share, context.child(name=str(part)))
            for part, share in enumerate(shares)
            if share
        ]
        yield from fills[0] if len(fills) == 1 else context.together(*fills)
