"""What edacore-lab registers."""

from edacore import hookimpl


@hookimpl
def register_commands() -> dict[str, str]:
    """`edacore study` and `edacore report`."""
    return {"study": "edacore_lab.commands:study", "report": "edacore_lab.commands:report"}


@hookimpl
def register_problems() -> dict[str, str]:
    """The problems of IOHexperimenter's suites."""
    return {"ioh": "edacore_lab.adapters.ioh:Ioh"}
