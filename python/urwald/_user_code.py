"""Users' functions: their registered names, and how they travel inside a pickle."""

from __future__ import annotations

import pickle
import sys
import sysconfig
import threading
from collections.abc import Iterator, MutableMapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

import cloudpickle

# cloudpickle keeps the modules that it pickles by value in one list for the whole process.
_BY_VALUE_LOCK = threading.RLock()


class MissingCode:
    """Stands in for a user's function that did not survive pickling."""

    def __init__(self, name: str, reason: str) -> None:
        self.__name__ = name
        self.reason = reason

    def __call__(self, *args: object, **kwargs: object) -> NoReturn:
        raise ValueError(
            f"the code of {self.__name__} is not available in this process ({self.reason}); "
            "pass it again with set_params, or register it again"
        )

    def __repr__(self) -> str:
        return f"<missing code of {self.__name__}>"


@dataclass(frozen=True)
class Packed:
    """A user's function or object, pickled by value and restored only when asked for."""

    name: str
    python: str
    data: bytes | str  # The pickle, or why there is none.

    @classmethod
    def of(cls, code: object) -> Packed:
        """Never raises: a model is worth keeping without its code."""
        name = str(getattr(code, "__name__", type(code).__name__))
        try:
            return cls(name, sys.implementation.cache_tag, _pickle_by_value(code))
        except Exception as error:  # Pickling runs users' code, which may raise anything.
            return cls(name, sys.implementation.cache_tag, f"it cannot be pickled: {error}")

    @cached_property
    def code(self) -> Any:
        """The restored object, or a `MissingCode` that says why there is none."""
        if isinstance(self.data, str):
            return MissingCode(self.name, self.data)
        if self.python != sys.implementation.cache_tag:  # Foreign bytecode can crash Python.
            return MissingCode(self.name, f"it was pickled by {self.python}")
        try:
            return pickle.loads(self.data)
        except Exception as error:
            return MissingCode(self.name, f"{type(error).__name__}: {error}")


class Registry(MutableMapping[str, Any]):
    """Users' code by name: what this process registered, or else what pickles brought along."""

    def __init__(self) -> None:
        self._own: dict[str, Any] = {}
        self._adopted: dict[str, Packed] = {}

    def __getitem__(self, name: str) -> Any:
        return self._own[name] if name in self._own else self._adopted[name].code

    def __setitem__(self, name: str, code: Any) -> None:
        self._own[name] = code
        self._adopted.pop(name, None)

    def __delitem__(self, name: str) -> None:
        del (self._own if name in self._own else self._adopted)[name]

    def __contains__(self, name: object) -> bool:
        return name in self._own or name in self._adopted

    def __iter__(self) -> Iterator[str]:
        return iter([*self._own, *self._adopted])

    def __len__(self) -> int:
        return len(self._own) + len(self._adopted)

    def pack(self, name: str) -> Packed:
        """An entry in the form in which it travels."""
        return Packed.of(self._own[name]) if name in self._own else self._adopted[name]

    def adopt(self, name: str, packed: Packed) -> None:
        """Take an entry from a pickle, unless this process registered that name itself."""
        if name not in self._own:
            self._adopted[name] = packed


CRITERIA = Registry()
AGGREGATIONS = Registry()


def _pickle_by_value(code: object) -> bytes:
    """Pickle `code` so that loading it does not need the user's module that defines it."""
    module = _users_module(code.func if isinstance(code, partial) else code)
    with _BY_VALUE_LOCK:
        if module is None or module.__name__ in cloudpickle.list_registry_pickle_by_value():
            return bytes(cloudpickle.dumps(code))
        cloudpickle.register_pickle_by_value(module)
        try:
            return bytes(cloudpickle.dumps(code))
        except (TypeError, pickle.PicklingError):
            pass  # It uses a global that only its module can rebuild, such as a lock.
        finally:
            cloudpickle.unregister_pickle_by_value(module)
        return bytes(cloudpickle.dumps(code))


def _users_module(code: object) -> ModuleType | None:
    """The module that defines `code`, unless it is urwald's or belongs to an installed library."""
    module = sys.modules.get(getattr(code, "__module__", None) or "")
    file = getattr(module, "__file__", None)
    if module is None or file is None or not file.endswith(".py"):
        return None
    path = Path(file)
    libraries = (Path(__file__).parent, Path(sysconfig.get_path("stdlib")))
    installed = {"site-packages", "dist-packages"}.intersection(path.parts)
    return None if installed or any(map(path.is_relative_to, libraries)) else module
