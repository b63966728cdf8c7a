"""What edacore-shared registers."""

from edacore import hookimpl


@hookimpl
def register_models() -> dict[str, str]:
    return {"objective-clusters": "edacore_shared.models.objective_clusters:ObjectiveClusters"}


@hookimpl
def register_rankings() -> dict[str, str]:
    return {"adaptive-penalty": "edacore_shared.rankings.adaptive_penalty:AdaptivePenalty"}
