"""Notices when workers spend their time waiting for the algorithm."""

from dataclasses import dataclass

# Above this share of the time at work, the coordinator lets results queue up.
_MOST_LOAD = 0.5
_FEWEST_RESULTS = 16
# Fewer workers lose less by waiting than a budget of evaluations gains by careful choices.
_FEWEST_WORKERS = 8
# Workers would wait for evaluations that are quicker than this, however they were chosen.
_SHORTEST_SECONDS = 0.002


@dataclass
class Load:
    """The coordinator's seconds at work and waiting, and the workers' results and their seconds."""

    working: float = 0.0
    waiting: float = 0.0
    results: int = 0
    evaluating: float = 0.0

    def calls_for_haste(self, workers: int, timed: bool) -> bool:
        """Whether quicker choices would gain more than they lose. `timed`: only time is limited."""
        if self.results < _FEWEST_RESULTS:
            return False
        helps = workers >= _FEWEST_WORKERS and self.evaluating > _SHORTEST_SECONDS * self.results
        return (helps or timed) and self.working > _MOST_LOAD * (self.working + self.waiting)
