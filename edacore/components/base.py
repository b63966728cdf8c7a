"""What all components share: frozen options, look-up by name, and what they need and offer."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo, model_validator

from edacore.components.capability import Need, offered_by
from edacore.components.messages import refuse_unknown_keys
from edacore.errors import choices
from edacore.plugins.registry import Registry, default_registry

_SCALARS = frozenset([bool, int, float, str, type(None)])


class Options(BaseModel):
    """A frozen table of options in which a misspelt key is an error."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", arbitrary_types_allowed=True, defer_build=True
    )

    def __iter__(self) -> Generator[tuple[str, Any], None, None]:
        # pydantic's own would also yield cached properties.
        for key in self.__pydantic_fields__:
            yield key, getattr(self, key)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, value: Any) -> Any:
        # pydantic's own error for these would not give the choices.
        if isinstance(value, Mapping) and "kind" not in vars(cls):
            refuse_unknown_keys(value, cls.__pydantic_fields__)
        return value


class _DerivedOffers:
    def __get__(self, _: object, owner: type[Component]) -> tuple[str, ...]:
        return offered_by(*owner.offering_types())


class Component(Options):
    """One interchangeable part of a run. A field typed as a kind, such as `Model`, takes a name.

    Class attributes:
        spaces: the families of space that it works on; None for all.
        objectives: whether it works with "one" objective, with "several", or with "any" number.
        uses: the keys of `[algorithm]` that it reads, each with its default, or None if required.
        needs: capabilities, each of which the problem or another part must offer.
        offers: the names of its capabilities, derived from its type and from what it learns.
    """

    kind: ClassVar[str]
    default_name: ClassVar[str | None] = None
    spaces: ClassVar[tuple[str, ...] | None] = None
    objectives: ClassVar[str] = "any"
    uses: ClassVar[Mapping[str, Any]] = {}
    needs: ClassVar[tuple[Need, ...]] = ()
    offers: ClassVar[Any] = _DerivedOffers()

    @model_validator(mode="wrap")
    @classmethod
    def _look_up(cls, value: Any, handler: Any, info: ValidationInfo) -> Any:
        generic = cls.__pydantic_generic_metadata__["origin"]  # as in a field of `Model[Coins]`
        if "kind" not in vars(generic or cls) or isinstance(value, cls):
            return handler(value)
        if isinstance(value, type):
            raise ValueError(f"give an instance, {value.__name__}(), rather than the class")
        registry = (info.context or {}).get("registry") or default_registry()
        options = dict(value) if isinstance(value, Mapping) else {"name": value}
        name = options.pop("name", cls.default_name)
        if not isinstance(name, str):
            names = choices(entry.name for entry in registry.entries(cls.kind))
            raise ValueError(f'expected a name, or a table with a "name"; {names}')
        # A nested part may be meant for another space, so only the outermost is held to this one.
        context = dict(info.context or {})
        chosen = registry.get(cls.kind, name, context.pop("suits", None))
        return chosen.model_validate(options, context=context)

    @classmethod
    def offering_types(cls) -> tuple[type, ...]:
        """The classes from which `offers` is derived."""
        return (cls,)

    def needed(self) -> tuple[Need, ...]:
        """Its `needs`, and any that follow from its options."""
        return self.needs

    def check(self, problem: Any) -> None:
        """Raise `Unfit` if these options cannot work on this `Problem`."""

    def memory(self, problem: Any, population: int) -> float:
        """Roughly the most bytes that it and its nested parts allocate, beyond populations."""
        return 0

    def parts(self) -> Iterator[Component]:
        """This component and those nested in its options."""
        yield self
        for _, value in self:
            if type(value) in _SCALARS:  # most are, and a test for a model class is slow
                continue
            for item in value if isinstance(value, list | tuple) else [value]:
                if isinstance(item, Component):
                    yield from item.parts()


def as_config(value: Any, registry: Registry) -> Any:
    """Options as the dicts and lists that would make them again. Other objects stay as they are."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, Options):
        options = {key: as_config(item, registry) for key, item in value}
        if not isinstance(value, Component):
            return options
        name = registry.name_of(value.kind, type(value))
        return {"name": name, **options} if name else value
    if type(value) is dict:
        return {key: as_config(item, registry) for key, item in value.items()}
    if type(value) in (list, tuple):
        return [as_config(item, registry) for item in value]
    return str(value) if isinstance(value, Path) else value


def beside_config(path: Path, info: ValidationInfo) -> Path:
    """A relative path in a config file starts from that file's folder."""
    return Path((info.context or {}).get("folder", ""), path.expanduser()).absolute()


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    return path


# An option that holds a path. In a config file, a relative one starts from that file's folder.
ConfigPath = Annotated[Path, AfterValidator(beside_config)]
# The same, for a file that must exist.
InputFile = Annotated[ConfigPath, AfterValidator(_existing)]
