"""Each contract check fails on a component that breaks it."""

from dataclasses import dataclass

import numpy as np
import pytest

import edacore as eda
from edacore.operators.replacement import Full
from edacore.operators.sampler import Ancestral
from edacore.strategies.single import Single
from edacore.testing import BrokenContract, check
from tests.core.toy import TOY, Counting, Frequencies

pytest.importorskip("edacore_bn")


def variant(base, **methods):
    return type(base)("Broken", (base,), {"__doc__": "Broken.", "__module__": __name__, **methods})


@dataclass
class Unsavable(Frequencies):
    extra: object = print


class Stingy(Frequencies):
    def sample(self, count, rng):
        return super().sample(1, rng)


class Wild(Frequencies):
    def sample(self, count, rng):
        return 2 * super().sample(count, rng)


def learner(make):
    return variant(Counting, learn=lambda _, selected, previous, context: make(selected, context))()


def scribble(selected, _):
    selected.genomes[:] = 0
    return Frequencies(np.zeros(12))


def remember_outside_the_state(selected, context):
    calls = context.derived("calls", list)
    calls.append(None)
    return Frequencies(np.full(12, 1 / (1 + len(calls))))


def worsen(_, genomes, costs, context):
    return (yield from context.evaluate(0 * genomes))


def misreport(_, genomes, costs, context):
    return eda.Population(genomes, (yield genomes) - 1)


def estimate_nan(_, genomes, context):
    return np.nan * (yield genomes)


def tables(sign, size=1):
    def make(_, rows, values, contexts):
        n_log_n = np.arange(rows + size) * np.log(np.arange(rows + size).clip(1))
        return eda.ScoreTables(sign * n_log_n, -sign * n_log_n, 1)

    return variant(eda.CountMetric, tables=make)()


def problem(**fields):
    fields = {"evaluate": lambda genomes: 1.0 * genomes.sum(axis=1)} | fields
    return variant(eda.ProblemSpec, build=lambda _: eda.Problem(eda.Binary(4), **fields))()


ONE_WAY = eda.Graph(np.array([0] + [1] * 12), np.array([1], np.int32))
BROKEN = {
    "docstring": variant(Counting, __doc__=None)(),
    "description": variant(Counting, __annotations__={"rate": float}, rate=1.0)(),
    "share no memory": variant(eda.Binary, decode=lambda _, genomes: genomes)(4),
    "encode undoes decode": variant(eda.Binary, decode=lambda _, genomes: 1 - genomes)(4),
    "arguments unchanged": learner(scribble),
    "can be saved": learner(lambda *_: Unsavable(np.zeros(12))),
    "samples as many": learner(lambda *_: Stingy(np.zeros(12))),
    "within the space": learner(lambda *_: Wild(np.ones(12))),
    "one result": learner(lambda *_: Frequencies(np.random.default_rng().random(12))),
    "so that it resumes": learner(remember_outside_the_state),
    "prefers lower": variant(
        eda.Selection, select=lambda _, p, c: p.take(np.argsort(p.costs)[4:][-16:])
    )(),
    "selects members": variant(
        eda.Selection, select=lambda _, p, c: eda.Population(p.genomes, p.costs + 1)
    )(),
    "as many offspring": variant(Ancestral, sample=lambda _, d, n, p, c: d.sample(n + 1, c.rng))(),
    "no solution worse": variant(eda.LocalSearch, improve=worsen)(),
    "its own cost": variant(eda.LocalSearch, improve=misreport)(),
    "population's size": variant(Full, replace=lambda _, p, o, c: p.join(o))(),
    "with their costs": variant(
        Full, replace=lambda _, p, o, c: eda.Population(p.genomes, o.costs)
    )(),
    "no cost is NaN": variant(eda.Surrogate, estimate=estimate_nan)(),
    "variable 0: 7": variant(eda.Seeding, seed=lambda _, genomes, c: genomes.fill(7))(),
    "undirected": variant(eda.Restriction, allowed=lambda *_: ONE_WAY)(),
    "cannot hold this list_iterator": variant(
        Single, start=lambda *_: iter([]), step=lambda _, s, c: c.evaluate(c.space.random(1, c.rng))
    )(),
    "a dependence scores higher": tables(-1),
    "cover the counts": tables(1, size=0),
    "beats its optimum": problem(optimum=2),
    "rest of its batch": problem(evaluate=lambda genomes: np.arange(len(genomes), dtype=float)),
    "structure gives": problem(structure=eda.Structure.from_tables([2] * 4, [[0]], [np.ones(2)])),
}


@pytest.mark.parametrize("rule", BROKEN)
def test_a_broken_component_fails(rule):
    algorithm = "hboa" if BROKEN[rule].kind == "restriction" else TOY | {"population": 40}
    with pytest.raises(BrokenContract, match=rule):
        check(BROKEN[rule], algorithm=algorithm)


def test_a_model_that_breaks_its_restriction_fails():
    class Chained(Frequencies):
        def edges(self):
            return np.array([[0, 1]])

    heedless = variant(
        Counting, uses={"restriction": "none"}, learn=lambda *_: Chained(np.zeros(12))
    )
    with pytest.raises(BrokenContract, match="restriction allows"):
        check(heedless())


def test_a_sound_component_passes_in_one_line():
    check(Counting())
