"""What a problem on programs can tell a search beyond its values."""

from dataclasses import dataclass

from edacore import Array, capability


@capability
@dataclass(frozen=True)
class RegressionData:
    """The value is the root mean squared error of a program's outputs against `targets`.

    `columns` comes from `as_columns`. Its first rows have the targets, in a random order.
    """

    columns: Array
    targets: Array
