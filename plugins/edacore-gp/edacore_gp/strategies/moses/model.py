"""A deme's model of knob settings, as a distribution over programs."""

from dataclasses import dataclass

import numpy as np

from edacore import Array, Distribution, Genomes
from edacore_gp.models.base import ProgramDistribution
from edacore_gp.strategies.moses.template import DROP, PASS, Template


@dataclass
class KnobModel(ProgramDistribution):
    """Programs from a template, by a distribution of its knobs' `settings`."""

    template: Template
    settings: Distribution
    exemplar: Array

    def sample(self, count: int, rng: np.random.Generator) -> Genomes:
        """The exemplar stands in for settings that give no program."""
        genomes, valid = self.template.programs(self.settings.sample(count, rng), self.grammar)
        genomes[~valid] = self.exemplar
        return genomes

    @property
    def directed(self) -> bool:
        return self.settings.directed

    def names(self) -> list[str]:
        """Each knob's number, and its settings from the exemplar's on."""
        words = dict(enumerate(self.symbol_names)) | {DROP: "drop", PASS: "pass"}
        symbols = self.template.symbols[self.template.knobs >= 0].tolist()
        return [
            f"knob {knob}: {' '.join(words[symbol] for symbol in symbols[knob][:count])}"
            for knob, count in enumerate(self.template.alphabet.tolist())
        ]

    def edges(self) -> Array:
        return self.settings.edges()
