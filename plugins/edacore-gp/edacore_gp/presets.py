"""The named algorithms for programs."""

from typing import Any

from edacore import Preset


def _auto(problem: Any) -> dict[str, Any]:
    from edacore_gp.auto import choose

    return choose(problem)


def _generational(model: str, selected: float) -> dict[str, Any]:
    selection = {"name": "truncation", "fraction": selected}
    return {"strategy": "single", "selection": selection, "model": model, "replacement": "full"}


_ECGP = {
    "selection": {"name": "tournament", "size": 16},
    "model": "node-product",
    "replacement": "full",
}
_PEEL = _generational("refined-grammar", 0.02) | {"replacement": "elitist"}
_GMPE = {"strategy": "single", "model": "induced-grammar"}
_TABLE: dict[str, tuple[str, Any]] = {
    "auto": ("Grafting along the front of size against cost, with fitted constants.", _auto),
    "pipe": ("A probabilistic prototype tree.", _generational("prototype-tree", 1.0)),
    "ecgp": ("A marginal product over the nodes of the tree.", _ECGP),
    "moses": ("hBOA on knobs around reduced exemplars.", {"strategy": "moses"}),
    "sggp": ("Weights on a grammar's rules, by depth.", _generational("weighted-grammar", 1.0)),
    "peel": ("Grammar rules refined by depth and location.", _PEEL),
    "gmpe": ("A grammar induced by merging under minimum message length.", _GMPE),
}
PRESETS = [Preset(name, ("program",), *preset) for name, preset in _TABLE.items()]
