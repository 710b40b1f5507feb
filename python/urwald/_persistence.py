"""Saving, loading and pickling of estimators."""

from __future__ import annotations

import copy
import copyreg
import os
from dataclasses import astuple
from typing import TYPE_CHECKING, Any, Self

import urwald
from urwald import _core, _plain_data
from urwald._user_code import AGGREGATIONS, CRITERIA, MissingCode, Packed

if TYPE_CHECKING:
    from urwald._base import BaseForest
    from urwald._fitted import Fitted

_PICKLE_VERSION = 1
_EXTRAS = "python.extras"
_REGISTRIES = {"criterion": CRITERIA, "aggregation": AGGREGATIONS}
_CODE_PARAMETERS = ("criterion", "aggregation", "oob_score")


class PicklesByName:
    """Pickles a public class by its public name, so that its module can change between releases."""

    def __reduce__(self) -> tuple[Any, ...]:
        kind = type(self)
        is_ours = getattr(urwald, kind.__name__, None) is kind
        return _blank, (kind.__name__ if is_ours else kind,), self.__getstate__()

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin


def check_pickle_version(state: dict[str, Any], newest: int) -> None:
    """Refuse the state of a pickle that this release may misread."""
    if state["version"] > newest:
        raise ValueError("this pickle was written by a newer urwald; upgrade to read it")


class Persistent(PicklesByName):
    """Gives an estimator `save`, and pickles that hold the model's bytes.

    A pickle holds plain values and names nothing private but `_blank`, so that classes and modules
    can change between releases. An unpickled estimator keeps a user's function packed in
    `_packed`, by parameter, until that parameter is read. The registered code that came with a
    model is in its extras, as `_carried`.
    """

    def save(self: Any, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to a file that `urwald.load` and C++ can read.

        The file is replaced atomically: if saving fails, an earlier file is still whole. It
        holds no code, so a model with a criterion of your own predicts after loading, but needs
        that criterion again to be refitted.

        Parameters
        ----------
        path : str or path-like
            Where to write.

        Raises
        ------
        ValueError
            If the aggregation is written in Python. Pickle such a model instead.
        OSError
            If the file cannot be written.
        """
        extras = _lasting(self._model().extras)
        policy = self.aggregation
        if not (isinstance(policy, str) and policy in _core.model.Aggregation.__members__):
            raise ValueError(
                f"a model file holds no code, so it cannot hold aggregation={policy!r}; "
                "pickle the model, or choose a built-in aggregation with set_params"
            )
        forest = self._described_forest()
        if extras:
            forest = _core.io.attach(forest, _EXTRAS, _plain_data.encode(extras))
        _core.io.save(forest, os.fspath(path), self._threads())

    def __getstate__(self: Any) -> dict[str, Any]:
        state = dict(self.__dict__)
        fitted = state.pop("_fitted", None)
        packed = {
            name: code for name, code in state.pop("_packed", {}).items() if name not in state
        }
        for name in _CODE_PARAMETERS:
            if not isinstance(state.get(name), str | int | None) and _is_code(state[name]):
                packed[name] = Packed.of(state.pop(name))

        # A search over parameters may set any registered name on an unfitted estimator later on.
        carried = {
            (parameter, name): registry.pack(name)
            for parameter, registry in _REGISTRIES.items()
            for name in registry
            if fitted is None or name == state.get(parameter)
        }
        model = None
        if fitted is not None:
            carried |= fitted.extras.get("_carried", {})
            extras = _lasting(fitted.extras)
            model = {
                "forest": _core.io.to_bytes(fitted.forest, self._threads()),
                "labels": extras.pop("labels", None),  # Any objects, which only pickle can hold.
                "extras": _plain_data.encode(extras),
            }
        return {
            "version": _PICKLE_VERSION,
            "attributes": state,
            "packed": {key: astuple(code) for key, code in packed.items()},
            "carried": {key: astuple(code) for key, code in carried.items()},
            "model": model,
        }

    def __setstate__(self: Any, state: dict[str, Any]) -> None:
        check_pickle_version(state, _PICKLE_VERSION)
        self.__dict__.update(state["attributes"])
        if state["packed"]:
            self._packed = {key: Packed(*fields) for key, fields in state["packed"].items()}
        carried = {key: Packed(*fields) for key, fields in state["carried"].items()}
        for (parameter, name), code in carried.items():
            _REGISTRIES[parameter].adopt(name, code)
        if (model := state["model"]) is not None:
            extras = _plain_data.decode(model["extras"]) | {"_carried": carried}
            if model["labels"] is not None:
                extras["labels"] = model["labels"]
            self._fitted = _fitted(_core.io.from_bytes(model["forest"], self._threads()), extras)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        state = dict(self.__dict__)
        if (fitted := state.pop("_fitted", None)) is not None:  # A forest never changes.
            twin.__dict__["_fitted"] = _fitted(
                fitted.forest, copy.deepcopy(_lasting(fitted.extras))
            )
        twin.__dict__.update(copy.deepcopy(state, memo))
        return twin

    if not TYPE_CHECKING:  # A type checker would take every misspelt attribute for valid.

        def __getattr__(self, name):
            if name in self.__dict__.get("_packed", ()):
                return self._packed[name].code
            return object.__getattribute__(self, name)  # Raises the original error.

    def _registered(self: Any, parameter: str) -> Any:
        """The code behind the name in a parameter, preferring what was pickled with this model."""
        name = getattr(self, parameter)
        extras = self._fitted.extras if "_fitted" in self.__dict__ else {}
        carried = extras.get("_carried", {}).get((parameter, name))
        return _REGISTRIES[parameter][name] if carried is None else carried.code

    def _require_code(self) -> None:
        """Refuse to fit without a user's function."""
        for parameter in _CODE_PARAMETERS:
            code = getattr(self, parameter, None)
            if isinstance(code, str) and parameter in _REGISTRIES:
                code = _REGISTRIES[parameter].get(code)
            if isinstance(code, MissingCode):
                code()


def load(path: str | os.PathLike[str]) -> BaseForest:
    """Read a model that `save` or the C++ library wrote. No code from the file is run.

    Parameters
    ----------
    path : str or path-like
        The model file.

    Returns
    -------
    estimator
        A fitted estimator of the class that was saved. A model from C++ becomes a
        `RandomForestClassifier` or a `RandomForestRegressor`.

    Raises
    ------
    ValueError
        If the file is damaged, is not a model, or is of a newer format.
    OSError
        If the file cannot be read.
    """
    from urwald._estimators import from_forest

    forest, extras = _core.io.detach(_core.io.load(os.fspath(path), 0), _EXTRAS)
    estimator = from_forest(forest)
    if extras is not None:
        estimator._model().extras.update(_plain_data.decode(extras))
    return estimator


def _blank(kind: str | type) -> object:
    """An estimator without attributes, of a public class by name, or of a user's subclass."""
    return object.__new__(getattr(urwald, kind) if isinstance(kind, str) else kind)


def _is_code(value: object) -> bool:
    """Whether a parameter's value is code; a NumPy boolean, say, is not."""
    return callable(value) or type(value).__module__ not in ("builtins", "numpy")


def _lasting(extras: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in extras.items() if not key.startswith("_")}


def _fitted(forest: _core.model.Forest, extras: dict[str, Any]) -> Fitted:
    from urwald._fitted import Fitted

    return Fitted(forest, extras)


def _forest_from_bytes(data: bytes) -> _core.model.Forest:
    return _core.io.from_bytes(data, 0)


copyreg.pickle(
    _core.model.Forest, lambda forest: (_forest_from_bytes, (_core.io.to_bytes(forest, 0),))
)
