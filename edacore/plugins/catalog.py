"""Which of our plugins holds a name, so that an error can say what to install."""

_AUTO = {
    "binary": "edacore-bn",
    "categorical": "edacore-bn",
    "subset": "edacore-bn",
    "composite": "edacore-shared",
    "multiset-permutation": "edacore-perm",
    "permutation": "edacore-perm",
    "real": "edacore-realvalued",
    "integer": "edacore-realvalued",
    "mixed": "edacore-realvalued",
}

_NAMES = {
    "edacore-bn": {
        "preset": "umda pbil cga mimic dependency-tree bmda ecga boa ebna lfda hboa moa gomea "
        "mohboa",
        "model": "decision-tree-network univariate inclusion-forest",
        "metric": "bde k2 bic",
        "restriction": "distance edges",
        "local_search": "dhc",
    },
    "edacore-lab": {"problem": "ioh"},
    "edacore-perm": {
        "preset": "random-keys ebna-perm dteda ice ehbsa nhbsa mallows plackett-luce",
        "model": "edge-and-node-histograms occurrences",
    },
    "edacore-realvalued": {
        "preset": "histogram boa-discretized recga shclvnd pbilc umdac emna egna idea midea "
        "mboa rboa amalgam cma",
        "model": "multiscale-kernels",
    },
    "edacore-gp": {"preset": "pipe ecgp moses sggp peel gmpe", "problem": "regression"},
    "edacore-problems": {
        "problem": "onemax trap hiff hierarchical-trap spin-glass radp vertex-cover tsp qap "
        "flowshop maxsat maxcut clique coloring knapsack",
    },
}


def install_hint(kind: str, name: str, installed: set[str], space: str = "") -> str | None:
    """How to install the plugin of ours that holds a name, if that is missing."""
    holders = [plugin for plugin, names in _NAMES.items() if name in names.get(kind, "").split()]
    if (kind, name) == ("preset", "auto") and space in _AUTO:
        holders.append(_AUTO[space])
    for plugin in holders:
        if plugin not in installed:
            return (
                f'the {kind.replace("_", " ")} "{name}" needs the plugin {plugin}; '
                f"in edacore's source folder, run: pip install ./plugins/{plugin}"
                + ("" if "edacore-shared" in (plugin, *installed) else " ./plugins/edacore-shared")
            )
    return None
