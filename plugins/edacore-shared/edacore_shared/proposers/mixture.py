"""Several proposers that share the workers."""

import numpy as np
from pydantic import Field, PositiveInt

from edacore import Context, Problem, Proposer, Steps, Unfit


class Mixture(Proposer):
    """Gives each idle worker to one of several proposers, which all learn from every result."""

    objectives = "any"

    proposers: tuple[Proposer, ...] = Field(min_length=2, description="The proposers.")
    shares: tuple[PositiveInt, ...] | None = Field(
        None, description="How many solutions each makes in its turn. By default one."
    )

    def check(self, problem: Problem) -> None:
        if self.shares is not None and len(self.shares) != len(self.proposers):
            raise Unfit("shares must have a number for each proposer")
        for proposer in self.proposers:
            if proposer.objectives not in ("any", "several" if problem.objectives > 1 else "one"):
                raise Unfit(f"one of its proposers is for {proposer.objectives} objective(s)")
            if problem.space.family not in (proposer.spaces or [problem.space.family]):
                raise Unfit(f"one of its proposers does not work on {problem.space.family} spaces")
            proposer.check(problem)

    def fill(self, count: int, context: Context) -> Steps[None]:
        ends, turn = (
            np.cumsum(self.shares or [1] * len(self.proposers)),
            context.saved.get("turn", 0),
        )
        context.saved["turn"] = turn + count
        shares = np.bincount(
            ends.searchsorted(np.arange(turn, turn + count) % ends[-1], "right")
        ).tolist()
        fills = [
            self.proposers[part].fill(share, context.child(name=str(part)))
            for part, share in enumerate(shares)
            if share
        ]
        yield from fills[0] if len(fills) == 1 else context.together(*fills)
