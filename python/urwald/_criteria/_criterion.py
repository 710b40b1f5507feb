"""The classes that users write and wrap criteria with."""

import copy
import ctypes
import inspect
import os
from typing import Any, Self


class Criterion:
    """Base class of split criteria that are written in Python.

    Define one of the first two methods, and any of the others. They take sums, where ``s.NAME`` is
    the weighted sum of a statistic, and ``s.weight`` and ``s.count`` always exist. Each has one row
    for each of many nodes or cuts, so write NumPy formulas without ``if``.

    ``impurity(self, s)``
        The impurity for a unit of weight.
    ``gain(self, left, right, parent)``
        What a cut gains. Larger is better, and ``-np.inf`` vetoes the cut.
    ``statistics(self, y, data)``
        A dict of arrays with one row for each training row. `y` holds numbers, or indices into
        ``classes_``, and `data` is ``criterion_data``. Without it, there is ``s.classes`` in
        classification and ``s.y`` in regression.
    ``leaf_value(self, s)``
        What a leaf predicts: a number, or a vector on the last axis. Without it, a leaf holds its
        classes' shares or its mean target.

    Arguments of ``__init__`` that are kept as attributes of the same name can be tuned as
    ``criterion__NAME``.

    Attributes
    ----------
    callback : bool, default=False
        If true, the formulas are not traced but called with NumPy arrays during training. They can
        then do anything, and are many times slower.

    Examples
    --------
    >>> import urwald
    >>> class SquaredError(urwald.Criterion):
    ...     def gain(self, left, right, parent):
    ...         gap = left.y / left.weight - right.y / right.weight
    ...         return left.weight * right.weight / parent.weight * gap**2
    >>> tree = urwald.DecisionTreeRegressor(criterion=SquaredError())
    >>> tree.fit([[0], [1]], [3.0, 5.0]).predict([[1]])
    array([5.])
    """

    callback: bool = False

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The arguments of ``__init__``, if all of them are kept as attributes.

        Parameters
        ----------
        deep : bool, default=True
            Part of scikit-learn's interface. Parameters are never opened.

        Returns
        -------
        dict
        """
        names = inspect.signature(type(self)).parameters
        kept = all(hasattr(self, name) for name in names)
        return {name: getattr(self, name) for name in names} if kept else {}

    def set_params(self, **parameters: Any) -> Self:
        """Run ``__init__`` again with some other arguments.

        Parameters
        ----------
        **parameters
            By the names that `get_params` gives.

        Returns
        -------
        self
        """
        current = self.get_params()
        if unknown := sorted(parameters.keys() - current.keys()):
            raise ValueError(
                f"{unknown} are not among the parameters of {type(self).__name__}, which are "
                f"{list(current)}; keep every argument of __init__ as an attribute of its name"
            )
        if parameters:
            type(self).__init__(self, **current | parameters)
        return self

    def __sklearn_clone__(self) -> Self:
        return copy.deepcopy(self)

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.get_params().items())
        return f"{type(self).__name__}({arguments})"


class CompiledCriterion(Criterion):
    """A criterion from a shared library that follows ``urwald/criteria/c_interface.h``.

    The library is loaded by `fit`, and runs with the rights of your process.

    Parameters
    ----------
    library : str or path-like
        The file of the shared library.
    symbol : str
        The name of the ``urwald_criterion`` that it exports.
    """

    def __init__(self, library: str | os.PathLike[str], symbol: str) -> None:
        self.library = os.path.abspath(library)
        self.symbol = symbol

    def _address(self) -> int:
        """Stays valid, since ctypes never unloads a library."""
        return ctypes.addressof(ctypes.c_char.in_dll(ctypes.CDLL(self.library), self.symbol))
