"""The user's table as a table of the core: columns matched by name, levels by value."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse

from urwald._cells import NATIVE_DTYPES, Array, array_cells, key_of, native_numbers
from urwald._codecs import TIME_TYPES, Codec, learn_feature
from urwald._column_choices import chosen_columns
from urwald._core.model import MAX_COLUMNS, MAX_ROWS, Feature, FeatureKind, Table, check_limit
from urwald._frames import Columns, columns_of, require_matrix
from urwald._warnings import warn

_FEW_ROWS = 48  # Up to here, reading cell by cell beats the libraries' cost for each column.
_CELL_ERRORS = TypeError, ValueError, OverflowError
_NUMBER = Codec(Feature())


class TableReader:
    """Reads tables that have the given features. `plain` promises nameless numbers."""

    def __init__(self, features: list[Feature], plain: bool = False) -> None:
        self.features = features
        self.names = [] if plain else [feature.name for feature in features]
        if not any(self.names):
            self.names = []
        # Only the columns that are not plain numbers.
        self._codecs = {
            j: Codec(feature)
            for j, feature in enumerate(() if plain else features)
            if feature.type or feature.kind is not FeatureKind.numeric
        }
        self.has_names = bool(self.names) and not _are_positions(self.names)
        # The width of a NumPy matrix that needs no second look.
        self._direct_width = -1 if self._codecs or self.has_names else len(features)

    def __reduce__(self) -> tuple[Any, ...]:
        return TableReader, (self.features,)

    def levels(self, j: int) -> Array:
        """The values of a feature's levels, in the order of their indices."""
        keys = self._codecs.get(j, _NUMBER).keys
        return np.fromiter(keys, dtype=object, count=len(keys))

    def positions_in(self, names: list[str] | None) -> list[int]:
        """Where each feature is in a table that `table` has accepted, and that has these names."""
        position = {name: i for i, name in enumerate(names or ())}
        if position and position.keys() == set(self.names):
            return [position[name] for name in self.names]
        return list(range(len(self.features)))

    def table(self, X: Any) -> Table:
        """Check `X` against the features and view it, converting only what the core cannot read."""
        if (
            type(X) is np.ndarray
            and X.ndim == 2
            and X.shape[1] == self._direct_width
            and X.dtype in NATIVE_DTYPES
        ):
            return Table(X)
        if _is_sparse(X):
            require_matrix(X)
            self._order(None, X.shape[1])
            return self.sparse_table(X)
        columns = columns_of(X)
        order = self._order(columns.names, columns.shape[1])
        if not self._codecs and isinstance(order, range):
            matrix = columns.matrix()
            if matrix is not None:
                return Table(native_numbers(matrix))
        if 0 < columns.shape[0] <= _FEW_ROWS:
            try:
                return self._few_rows(columns, order)
            except _CELL_ERRORS:
                pass  # Reading by column finds the same fault, and names the column.
        if not self._codecs and (entries := columns.sparse()) is not None:
            return self.sparse_table(entries[:, list(order)])
        return Table([self._column(columns, j, i) for j, i in enumerate(order)], columns.shape[0])

    @cached_property
    def _coders(self) -> list[Any]:
        codecs = [self._codecs.get(j, _NUMBER) for j in range(len(self.features))]
        return [None if codec.type in TIME_TYPES else codec.code for codec in codecs]

    def _few_rows(self, columns: Columns, order: Sequence[int]) -> Table:
        pairs = list(zip(self._coders, order, strict=True))
        cells = [
            [code(key_of(row[i])) if code else 0 for code, i in pairs] for row in columns.rows()
        ]
        matrix = np.array(cells, dtype=np.float64)
        for j, (code, i) in enumerate(pairs):
            if code is None:  # Python's own times have no nanoseconds.
                matrix[:, j] = self._column(columns, j, i)
        return Table(matrix)

    def _column(self, columns: Columns, j: int, source: int) -> Array:
        try:
            codec, cells = self._codecs.get(j, _NUMBER), columns.cells(source)
            values = codec.encode(cells)
        except _CELL_ERRORS as error:
            raise _in_column(self.names or columns.names, j, error) from None
        if codec.has_levels:
            codec.warn_if_all_new(self.names[j] if self.names else j, cells, values)
        return values

    def _order(self, names: list[str] | None, width: int) -> Sequence[int]:
        """Where each feature is among the given columns."""
        if names is not None and self.names:
            if names == self.names:
                return range(width)
            _require_distinct(names)
            given, known = set(names), set(self.names)
            if given == known:
                return self.positions_in(names)
            if self.has_names and not _are_positions(names):
                missing = [name for name in self.names if name not in given]
                unknown = [name for name in names if name not in known]
                raise ValueError(
                    "The feature names should match those that were passed during fit.\n"
                    + _listed("Feature names unseen at fit time", unknown)
                    + _listed("Feature names seen at fit time, yet now missing", missing)
                )
        if width != len(self.features):
            raise ValueError(
                f"X has {width} features, but urwald is expecting {len(self.features)} features "
                "as input."
            )
        named = names is not None and not _are_positions(names)
        if named != self.has_names:
            warn(
                "X has feature names, but the forest was fitted without feature names"
                if named
                else "X does not have valid feature names, but the forest was fitted with feature "
                "names",
            )
        return range(width)

    def sparse_table(self, X: Any) -> Table:
        """A SciPy matrix whose columns are the features, in their order."""
        X = X.tocsr()
        if self._codecs:  # A level's index takes the place of its value, zeros included.
            coded = list(self._codecs)
            kept = np.setdiff1d(np.arange(X.shape[1]), coded)
            parts = [X[:, kept]]
            for j in coded:
                codes = self._column(Columns(X[:, [j]].toarray()), j, 0)
                parts.append(scipy.sparse.csr_array(codes[:, None].astype(np.float64)))
            X = scipy.sparse.hstack(parts, format="csr")[:, np.argsort([*kept, *coded])]
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
        return Table(X.indptr, X.indices, native_numbers(X.data), X.shape[1])


def read_table(
    X: Any, categorical_features: Any = "from_dtype", *, sparse_frames: bool = False
) -> tuple[TableReader, Table]:
    """Learn the features of a training table, and read it.

    With `sparse_frames`, a frame of sparse columns gives a sparse table, as a SciPy matrix does.
    """
    sparse = _is_sparse(X)
    if sparse:
        require_matrix(X)
    columns = Columns(X) if sparse else columns_of(X)
    rows, width = columns.shape
    for count, noun in ((rows, "sample"), (width, "feature")):
        if count == 0:
            raise ValueError(
                f"X has 0 {noun}(s) (shape={(rows, width)}) while a minimum of 1 is required."
            )
    check_limit(rows, MAX_ROWS, "rows in X")
    check_limit(width, MAX_COLUMNS, "columns in X")
    names = columns.names
    _require_distinct(names or [])
    chosen = chosen_columns(categorical_features, names, width)

    if sparse:
        features = [Feature()] * width
        X = X.tocsr()
        for j in chosen or ():
            features[j] = learn_feature("", array_cells(X[:, [j]].toarray()[:, 0]), True)
        reader = TableReader(features, plain=not chosen)
        return reader, reader.table(X)
    if not chosen and (matrix := columns.matrix()) is not None:
        features = [Feature(name) for name in names] if names else [Feature()] * width
        return TableReader(features, plain=not names), Table(native_numbers(matrix))

    if sparse_frames and not chosen and (entries := columns.sparse()) is not None:
        reader = TableReader([Feature(name) for name in names or ()])
        return reader, reader.sparse_table(entries)

    features, arrays = [], []
    for j in range(width):
        try:
            cells = columns.cells(j)
            categorical = None if chosen is None else j in chosen
            features.append(learn_feature(names[j] if names else "", cells, categorical))
            arrays.append(Codec(features[j]).encode(cells))
        except _CELL_ERRORS as error:
            raise _in_column(names, j, error) from None
    return TableReader(features), Table(arrays, rows)


def _is_sparse(X: Any) -> bool:
    return not isinstance(X, np.ndarray) and scipy.sparse.issparse(X)


def _are_positions(names: list[str]) -> bool:
    """Whether these are the labels that pandas gives to columns without names."""
    return all(name == str(j) for j, name in enumerate(names))


def _require_distinct(names: list[str]) -> None:
    if len(set(names)) != len(names):
        repeated = Counter(names).most_common(1)[0][0]
        raise ValueError(f"X has more than one column named {repeated!r}")


def _listed(title: str, names: list[str]) -> str:
    shown = names if len(names) <= 10 else [*names[:10], "..."]
    return f"{title}:\n" + "".join(f"- {name}\n" for name in shown) if names else ""


def _in_column(names: list[str] | None, j: int, error: Exception) -> Exception:
    kind = TypeError if isinstance(error, TypeError) else ValueError
    return kind(f"Column {names[j] if names else j!r} of X: {error}")
