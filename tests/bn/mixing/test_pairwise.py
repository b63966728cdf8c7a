from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edacore_bn.kernels.entropies import Entropies


@st.composite
def samples(draw):
    rows, size = draw(st.integers(1, 150)), draw(st.integers(1, 6))
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    alphabet = rng.integers(1, draw(st.sampled_from([2, 5, 300])) + 1, size)
    dtype = np.uint8 if alphabet.max() <= 256 else np.int64
    return rng.integers(alphabet, size=(rows, size)).astype(dtype)


def plain_entropy(columns):
    shares = np.array([*Counter(map(tuple, columns.tolist())).values()]) / len(columns)
    return -(shares * np.log(shares)).sum()


@given(samples())
def test_entropies_agree_with_counting(genomes):
    variables = range(genomes.shape[1])
    joint = np.array([[plain_entropy(genomes[:, [u, v]]) for v in variables] for u in variables])
    entropies, single = Entropies(genomes), joint.diagonal()
    assert np.allclose(entropies.single, single)
    assert np.allclose(entropies.matrix(), joint)
    assert np.allclose(entropies.matrix(1, 3), joint[1:3])
    assert (entropies.matrix() == entropies.matrix().T).all()
    assert np.allclose(entropies.of_pairs(*np.indices(joint.shape).reshape(2, -1)), joint.ravel())
