"""Mappings whose keys are names, and which also answer to the cvxpy object that has the name."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from dualforms._core.description import listed
from dualforms.errors import InputError

_MOST_LISTED = 12


class UnknownNameError(InputError, KeyError):
    """A key that a mapping lacks. It is a KeyError, so `in` and `get` work."""

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would put it in quotes


class Lookup(Mapping[Any, Any]):
    """Each value is made when first asked for. `aliases` maps an object's id() to its name.

    A key that is only in `unlisted` is found, and is not iterated over.
    """

    def __init__(
        self,
        names: Iterable[str],
        value: Callable[[str], Any],
        aliases: Mapping[int, str],
        unlisted: Iterable[str] = (),
    ) -> None:
        self._names = list(names)
        self._known = dict.fromkeys([*self._names, *unlisted])
        self._value = value
        self._aliases = aliases
        self._made: dict[str, Any] = {}

    @classmethod
    def empty(cls) -> Lookup:
        return cls((), dict[str, Any]().__getitem__, {})

    def name(self, key: Any) -> str:
        name = key if isinstance(key, str) else self._aliases.get(id(key))
        if name is None or name not in self._known:
            shown = repr(key) if isinstance(key, str) else f"That {type(key).__name__}"
            if not self._known:
                raise UnknownNameError(f"{shown} has no value here, and nor has any other. See the notes.")
            raise UnknownNameError(f"{shown} is not one of: {listed(list(self._known), _MOST_LISTED, repr)}.")
        return name

    def __getitem__(self, key: Any) -> Any:
        name = self.name(key)
        if name not in self._made:
            self._made[name] = self._value(name)
        return self._made[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy answers to names alone, since an id() may come to mean another object."""
        values = {name: self[name] for name in self._known}
        return Lookup, (self._names, values.__getitem__, {}, list(values))

    def __repr__(self) -> str:
        return "{" + listed(self._names, _MOST_LISTED, lambda name: f"{name!r}: {self[name]!r}") + "}"
