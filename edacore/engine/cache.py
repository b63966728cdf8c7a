"""Remembers costs, so that no solution is evaluated twice."""

from typing import Any

import numpy as np

from edacore.population import Costs, Genomes
from edacore.spaces.base import Space

_LEAST_PATIENCE = 20_000


class Cache:
    def __init__(self, space: Space) -> None:
        self._space = space
        self._volume = space.volume
        self._costs: dict[bytes, Any] = {}
        self.repeats_in_a_row = 0

    @property
    def exhausted(self) -> bool:
        known = len(self._costs)
        return known >= self._volume or self.repeats_in_a_row > max(_LEAST_PATIENCE, 10 * known)

    def unknown(self, genomes: Genomes) -> Genomes:
        """The distinct rows that have not been evaluated."""
        rows = {key: row for row, key in enumerate(_keys(genomes)) if key not in self._costs}
        self.repeats_in_a_row = 0 if rows else self.repeats_in_a_row + len(genomes)
        return genomes[list(rows.values())]

    def add(self, genomes: Genomes, costs: Costs) -> None:
        self._costs.update(zip(_keys(genomes), costs.tolist(), strict=True))

    def costs(self, genomes: Genomes) -> Costs:
        return np.array([self._costs[key] for key in _keys(genomes)], np.float64)

    def contents(self) -> tuple[Genomes, Costs]:
        genomes = np.frombuffer(b"".join(self._costs), self._space.dtype)
        return genomes.reshape(-1, self._space.width), np.array([*self._costs.values()])


def _keys(genomes: Genomes) -> list[bytes]:
    keys: list[bytes] = genomes.view(f"V{genomes.shape[1] * genomes.itemsize}").ravel().tolist()
    return keys
