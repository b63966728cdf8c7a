import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edacore as eda
from edacore_gp import Programs
from edacore_gp.strategies.moses.knobs import knobs_for
from edacore_gp.strategies.moses.template import DROP, PASS, Template
from tests.gp.tasks import moses_on_traps, solve

LOGIC = Programs(["and", "or", "not"], list("abcd"), max_size=255, max_depth=64)
ARITHMETIC = Programs(["+", "*", "-", "negative", "sin"], list("abcd"), constants=(-1, 1))
CASES = np.array(list(itertools.product((0, 1), repeat=4))).T
SEEDS = st.integers(0, 2**32)


def reduced(space, formula):
    genomes = knobs_for(space, np.random.default_rng(0)).reduced(space.parse(formula).genome)
    return [str(each) for each in space.decode(genomes)]


@pytest.mark.parametrize(
    ("space", "formula", "normal"),
    [
        (LOGIC, "not (not b or not (a and b))", ["a and b"]),
        (LOGIC, "a and (not a or b)", ["a and b"]),
        (LOGIC, "a or a and b", ["a"]),
        (LOGIC, "c and a or a and b", ["a and (b or c)"]),
        (LOGIC, "a and b or c and b and a or d", ["d or a and b"]),
        (LOGIC, "a and b and not a", []),
        (ARITHMETIC, "b*--a + 2*3", ["a*b + 6"]),
    ],
)
def test_the_normal_form(space, formula, normal):
    assert reduced(space, formula) == normal


@given(SEEDS, st.sampled_from([LOGIC, ARITHMETIC]))
def test_reduction_keeps_the_function_and_is_final(seed, space):
    for program in space.decode(space.random(4, np.random.default_rng(seed))):
        outputs, normal = program(*CASES), reduced(space, str(program))
        if normal:
            assert np.allclose(space.parse(normal[0])(*CASES), outputs)
            assert reduced(space, normal[0]) == normal
        else:
            assert np.ptp(outputs) == 0


def plainly(template, settings, slot=0):
    setting = settings[template.knobs[slot]] if template.knobs[slot] >= 0 else 0
    symbol, arguments, child = template.symbols[slot, setting], [], slot + 1
    while child < template.ends[slot]:
        arguments.append(plainly(template, settings, child))
        child = template.ends[child]
    below = [node for argument in arguments for node in argument]
    return (
        [] if symbol == DROP else below if symbol == PASS or [] in arguments else [symbol, *below]
    )


@given(SEEDS, st.sampled_from([(LOGIC, "a and (b or not c)"), (ARITHMETIC, "sin(a)*(b - 0.5)")]))
def test_settings_give_programs_and_the_first_ones_the_exemplar(seed, case):
    rng, exemplar = np.random.default_rng(seed), case[0].parse(case[1])
    template = Template.of(knobs_for(exemplar.space, rng).around(exemplar.genome), 256, rng)
    settings = rng.integers(template.alphabet, size=(6, len(template.alphabet))).astype(np.uint8)
    settings *= rng.random(settings.shape) < np.linspace(0, 0.3, 6)[:, None]
    genomes, valid = template.programs(settings, exemplar.space.tables)
    assert np.array_equal(exemplar.space.decode(genomes)[0](*CASES), exemplar(*CASES))
    for genome, row in zip(genomes[valid], settings[valid], strict=True):
        symbols = genome[: exemplar.space.max_size]
        assert symbols[symbols >= 0].tolist() == plainly(template, row)


@pytest.mark.parametrize(("name", "size"), [("parity", 4), ("multiplexer", 11)])
def test_it_solves(name, size):
    result = solve({"name": name, "size": size}, "moses", seed=1, max_evaluations=200_000)
    assert result.stop_reason == "optimum"
    assert result.counters["demes"] > 1
    assert result.counters["bits_examined"] > 0  # by hBOA's learner


@pytest.mark.parametrize("seed", [0, 1])
def test_it_needs_its_edges_to_escape_traps(seed):
    assert moses_on_traps(seed).value == 32
    assert moses_on_traps(seed, edges=False).value < 30


def test_the_demes_have_their_batches_out_together():
    def largest_batch(demes):
        sizes = []

        def spread(batch):
            sizes.append(len(batch))
            return [program(0.3, 0.5, 0.7, 1.1) for program in batch]

        algorithm = {"preset": "moses", "population": 20, "strategy": {"demes": demes}}
        eda.minimize(
            spread, ARITHMETIC, algorithm=algorithm, vectorized=True, max_generations=15, seed=0
        )
        return max(sizes)

    assert largest_batch(1) <= 20 < 60 < largest_batch(5)


def test_what_it_cannot_do_is_refused():
    with pytest.raises(eda.ConfigError, match="cannot follow a grammar"):
        eda.minimize(str, Programs(grammar="<e> ::= x"), algorithm="moses")
    with pytest.raises(eda.ConfigError, match="hbao"):
        eda.minimize(str, LOGIC, algorithm={"preset": "moses", "strategy": {"optimizer": "hbao"}})
