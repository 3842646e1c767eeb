"""A cache that is bounded in bytes, and whose entries die with the object that they belong to."""

from __future__ import annotations

import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Protocol, TypeVar

from ..memory import free_memory


class Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


Value = TypeVar("Value", bound=Sized)


class OwnedCache:
    def __init__(self, budget: int) -> None:
        self.budget = budget
        self._entries: OrderedDict[tuple[weakref.ref[Any], Hashable], Any] = OrderedDict()

    @property
    def nbytes(self) -> int:
        return sum(value.nbytes for value in list(self._entries.values()))

    def get(self, owner: object, key: Hashable, make: Callable[[], Value], keep: bool) -> Value:
        """The value for `key`, made if need be."""
        value: Value | None = self.find(owner, key)
        if value is None:
            value = make()
            if keep:
                self.keep(owner, key, value)
        return value

    def find(self, owner: object, key: Hashable) -> Any:
        slot = (weakref.ref(owner), key)
        if (value := self._entries.get(slot)) is not None:
            self._entries.move_to_end(slot)
        return value

    def keep(self, owner: object, key: Hashable, value: Sized) -> None:
        """The value must hold no strong reference to `owner`."""
        if value.nbytes <= self.budget:
            self._entries[weakref.ref(owner, self._forget), key] = value
            while self.nbytes > self.budget:
                self._entries.popitem(last=False)

    def _forget(self, owner: weakref.ref[Any]) -> None:
        for slot in list(self._entries):
            if slot[0] is owner:
                self._entries.pop(slot, None)


# The host cannot cache what happens inside a node.
CACHE = OwnedCache(budget=min(4 * 2**30, free_memory() // 6))
