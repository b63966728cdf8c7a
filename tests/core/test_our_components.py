"""Every registered component keeps the contract of its kind."""

import pytest

import edacore as eda
from edacore.plugins.hooks import HOOKS
from tests.core.component_samples import options, problem

REGISTRY = eda.default_registry()
KINDS = sorted(HOOKS.keys() - {"preset", "command", "analyst"})


@pytest.mark.parametrize(
    ("kind", "name"), [(k, e.name) for k in KINDS for e in REGISTRY.entries(k)]
)
def test_contract(kind, name, tmp_path):
    component = REGISTRY.get(kind, name).model_validate(options(kind, name, tmp_path))
    eda.testing.check(component, problem=problem(component, tmp_path))
