"""What edacore-shared registers."""

from edacore import hookimpl


@hookimpl
def register_models() -> dict[str, str]:
    return {"objective-clusters": "edacore_shared.models.objective_clusters:ObjectiveClusters"}


@hookimpl
def register_rankings() -> dict[str, str]:
    return {"adaptive-penalty": "edacore_shared.rankings.adaptive_penalty:AdaptivePenalty"}


@hookimpl
def register_strategies() -> dict[str, str]:
    return {
        "annealing": "edacore_shared.strategies.annealing:Annealing",
        "annealing-portfolio": "edacore_shared.strategies.annealing_portfolio:AnnealingPortfolio",
    }


@hookimpl
def register_local_searches() -> dict[str, str]:
    return {"black-box-annealing": "edacore_shared.local_search.annealing:BlackBoxAnnealing"}


@hookimpl
def register_proposers() -> dict[str, str]:
    return {
        "breeding": "edacore_shared.proposers.breeding:Breeding",
        "mixture": "edacore_shared.proposers.mixture:Mixture",
        "parallel-walk": "edacore_shared.proposers.walk:ParallelWalk",
        "steady-state": "edacore_shared.proposers.steady_state:SteadyState",
    }
