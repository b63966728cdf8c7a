"""How large each further population of a run is."""

from edacore.contracts.kinds import Context


def grown_size(
    size: int, growth: float, context: Context, largest: int = 2**14, most_bytes: int = 2**28
) -> int:
    """`size` times `growth`, or `size` again if that would pass a limit on solutions or memory.

    The limits are constants, not the machine's memory, so that a seed gives one result everywhere.
    """
    larger = round(size * growth)
    fits = larger <= largest and context.algorithm.memory(context.problem, larger) <= most_bytes
    return larger if fits else size
