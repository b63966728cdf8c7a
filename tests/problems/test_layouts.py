"""Public files as they were published, which `edacore solve` must know without options."""

import numpy as np
import pytest

from edacore_shared.facts import FacilityFlows, KnapsackItems, ProcessingTimes
from tests.instances import INSTANCES
from tests.problems.combinatorial.samples import build, claims

LAYOUTS = INSTANCES.parent / "layouts"
pytestmark = pytest.mark.skipif(not LAYOUTS.is_dir(), reason="the public files are absent")


@pytest.mark.parametrize(
    ("name", "vertices", "edges"),
    [("DSJC125.1.col", 125, 736), ("myciel3.edgelist", 11, 20), ("ash85.mtx", 85, 219)],
)
def test_graphs(name, vertices, edges):
    assert "coloring" in claims(LAYOUTS / name)
    problem = build("coloring", file=LAYOUTS / name)
    assert (problem.space.width, len(problem.data["coloring_edges"])) == (vertices, edges)


@pytest.mark.parametrize(
    ("name", "kind", "fact", "shape"),
    [
        ("flowshop1_car1.txt", "flowshop", ProcessingTimes, (11, 5)),
        ("jooken400.in", "knapsack", KnapsackItems, (400,)),
        ("esc8b.txt", "qap", FacilityFlows, (8, 8)),
    ],
)
def test_other_instances(name, kind, fact, shape):
    assert claims(LAYOUTS / name) == [kind]
    first, *_ = vars(build(kind, file=LAYOUTS / name).fact(fact)).values()
    assert np.shape(first) == shape
