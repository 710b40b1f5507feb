import datetime as dt
import pickle
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils import estimator_checks

from urwald import ForestImputer

METHODS = pytest.mark.parametrize("method", ["iterative", "proximity"])


def imputer(method="iterative", **settings):
    return ForestImputer(method, **{"n_estimators": 20, "random_state": 0} | settings)


def related(rows, seed=0):
    """Noisy functions of one number, with and without gaps."""
    random = np.random.default_rng(seed)
    z = random.normal(size=rows)
    X = np.c_[z, -z, np.tanh(z), z + abs(z), 2 * z] + 0.1 * random.normal(size=(rows, 5))
    return X, np.where(random.random(X.shape) < 0.15, np.nan, X)


def mixed():
    """Each column is decided by the row's group, so a gap has one right value."""
    group = np.arange(240) % 2

    def column(first, second, dtype=None):
        return pd.Series([second if i else first for i in group], dtype=dtype)

    days = dt.date(2020, 1, 1), dt.date(2024, 6, 1)
    return pd.DataFrame(
        {
            "single": column(0.5, 2.5, "float32"),
            "count": column(3, 40, "Int16"),
            "flag": column(True, False, "boolean"),
            "text": column("a", "b", "str"),
            "level": column("x", "y", pd.CategoricalDtype(["y", "unused", "x"])),
            "size": column("small", "big", pd.CategoricalDtype(["small", "big"], ordered=True)),
            "when": column(*days, "datetime64[ms]").dt.tz_localize("Europe/Berlin"),
            "span": column(dt.timedelta(hours=1), dt.timedelta(hours=5), "timedelta64[ms]"),
            "day": column(*days, object),
            "price": column(Decimal("1.50"), Decimal("7.25"), object),
            "written": column("2020-01-01", "2024-06-01", "str"),
            "logged": column("2020-01-01 08:30:00", "2024-06-01 17:00:05", "str"),
            "clock": column(dt.time(1, 2), dt.time(13, 30), object),
        }
    )


def with_gaps(frame):
    return frame.mask(np.arange(len(frame))[:, None] // 2 == np.arange(frame.shape[1]), None)


@pytest.mark.parametrize(("method", "share"), [("iterative", 0.3), ("proximity", 0.6)])
def test_it_beats_the_median_on_training_rows_and_new_rows(method, share):
    fitted = imputer(method).fit(related(500)[1])
    for X, gappy in related(500), related(500, 1):
        before = gappy.copy()
        filled = fitted.transform(gappy)
        gaps = np.isnan(gappy)
        assert_array_equal(gappy, before)
        assert_array_equal(filled[~gaps], X[~gaps])
        assert np.std((filled - X)[gaps]) < share * np.std((np.median(X, axis=0) - X)[gaps])


@METHODS
def test_a_row_depends_on_no_other_nor_on_threads_or_pickling(method):
    X, gappy = related(200)
    gappy[:, 0] = X[:, 0]  # Complete at fit, but not later.
    fitted = imputer(method, n_jobs=1).fit(gappy, X[:, 0])
    new = related(25, 1)[1]
    new[0] = np.nan
    expected = fitted.transform(new)
    assert np.isfinite(expected).all()
    assert_array_equal(np.vstack([fitted.transform([row]) for row in new]), expected)
    assert_array_equal(pickle.loads(pickle.dumps(fitted)).transform(new), expected)
    assert_array_equal(imputer(method, n_jobs=3).fit(gappy, X[:, 0]).transform(new), expected)
    assert fitted.transform(new[:0]).shape == (0, 5)


def test_a_pickle_names_nothing_private_and_keeps_every_type():
    frame = mixed()
    gappy = frame.mask(np.eye(*frame.shape, dtype=bool))
    fitted = imputer(n_estimators=2).fit(gappy)
    data = pickle.dumps(fitted)
    assert set(re.findall(rb"urwald[.\w]*", data)) == {b"urwald._persistence"}
    pd.testing.assert_frame_equal(pickle.loads(data).transform(gappy), fitted.transform(gappy))
    with pytest.raises(ValueError, match="newer urwald"):
        imputer().__setstate__(fitted.__getstate__() | {"version": 2})


@METHODS
@pytest.mark.parametrize(
    ("key", "damage"),
    [
        ("method", lambda method: "proximity" if method == "iterative" else "iterative"),
        ("method", str.upper),
        ("features", lambda features: features[:-1]),
        ("rows", lambda rows: rows + 1),
        ("rows", str),
        ("cells", lambda cells: cells + 3),
        ("gaps", lambda gaps: [[*rows, 60] for rows in gaps]),
        ("gaps", lambda gaps: [rows[::-1] for rows in gaps]),
        ("weights", lambda _: [1.0]),
        ("first_guesses", lambda guesses: [7.0] * len(guesses)),
        ("changes", lambda _: []),
        ("forests", lambda forests: [None] * len(forests)),
        ("forests", lambda forests: [data[:-1] for data in forests]),
        ("forests", lambda forests: forests[1:] + forests[:1] if forests[1:] else []),
        ("decoders", lambda decoders: decoders[::-1]),
    ],
)
def test_a_damaged_state_is_refused(method, key, damage):
    X = related(60)[1][:, :3]
    X[:, 0] = np.sign(X[:, 0])
    state = imputer(method, n_estimators=2, categorical_features=[0]).fit(X).__getstate__()
    state["model"][key] = damage(state["model"][key])
    with pytest.raises(ValueError, match="is damaged"):
        imputer().__setstate__(state)


def test_proximity_gives_the_weighted_mean_and_vote_of_the_leaf():
    random = np.random.default_rng(0)
    side = np.arange(200) % 2
    X = np.c_[side, random.normal(size=200), random.integers(4, size=200)]
    X[:20, 1:] = np.nan
    weights = random.uniform(0.5, 1.5, 200)
    # Every tree splits once, on the side, so proximities are 1 within a side and 0 across.
    settings = {"max_features": None, "categorical_features": [2]}
    filled = imputer("proximity", **settings).fit_transform(X, side, sample_weight=weights)
    for row in 0, 1:
        donors = (side == row) & ~np.isnan(X[:, 1])
        assert_allclose(filled[row, 1], np.average(X[donors, 1], weights=weights[donors]))
        assert filled[row, 2] == np.bincount(X[donors, 2].astype(int), weights[donors]).argmax()


@METHODS
def test_a_weight_of_zero_is_no_row(method):
    gappy = related(200)[1]
    kept = np.arange(200) % 3 > 0
    weighted = imputer(method).fit(gappy, sample_weight=kept)
    assert_array_equal(weighted.transform(gappy), imputer(method).fit(gappy[kept]).transform(gappy))


@pytest.fixture(scope="module")
def frame_imputer():
    return imputer(max_features=None).fit(mixed())


def test_pandas_keeps_its_dtypes_and_index(frame_imputer):
    whole = mixed().set_axis(np.arange(240) // 3)
    gappy = with_gaps(whole)
    assert gappy.isna().sum().eq(2).all()
    pd.testing.assert_frame_equal(frame_imputer.transform(gappy), whole)
    pd.testing.assert_frame_equal(frame_imputer.transform(gappy.iloc[:, ::-1]), whole)
    assert gappy.isna().sum().eq(2).all()


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas], ids=["polars", "arrow"])
def test_other_libraries_keep_theirs(frame_imputer, convert):
    whole, gappy = convert(mixed()), convert(with_gaps(mixed()))
    for fitted in frame_imputer, imputer(max_features=None).fit(whole):
        filled = fitted.transform(gappy)
        assert filled.schema == whole.schema
        assert pl.DataFrame(filled).rows() == pl.DataFrame(whole).rows()


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("nothing", [None, np.nan])
def test_a_lone_row_whose_gap_has_no_type(library, nothing):
    fitted = imputer().fit(mixed()[["single", "text"]])
    assert str(fitted.transform(library({"single": [2.5], "text": [nothing]}))["text"][0]) == "b"


def test_given_cells_are_never_changed():
    frame = mixed()[["single", "text"]].assign(id=pd.array(2**60 + np.arange(240), "Int64"))
    frame.loc[0, "id"] = None
    frame.loc[1, "single"] = np.inf
    fitted = imputer().fit(frame)
    frame.loc[2, "text"] = "new"
    filled = fitted.transform(frame)
    assert filled.notna().all(axis=None)
    pd.testing.assert_frame_equal(filled[1:], frame[1:])


def test_categories_that_a_batch_lacks_are_added():
    fitted = imputer().fit(mixed()[["single", "level"]])
    batch = pd.DataFrame({"single": [0.5, 2.5], "level": pd.Categorical(["x", None])})
    assert fitted.transform(batch)["level"].tolist() == ["x", "y"]


def test_rounds_and_a_single_column():
    gappy = related(300)[1]
    assert imputer(max_iter=1).fit(gappy).n_iter_ == 1
    assert imputer(tol=10).fit(gappy).n_iter_ == 1
    assert 1 < imputer(tol=0).fit(gappy).n_iter_ < 10
    assert imputer().fit_transform([[1], [2], [9], [np.nan]])[-1] == 2


def test_refusals_leave_the_earlier_fit():
    gappy = related(50)[1]
    fitted = imputer().fit(gappy)
    expected = fitted.transform(gappy)
    with pytest.raises(ValueError, match=r"'void' of X has no finite value"):
        fitted.fit(pd.DataFrame({"a": [1, 2], "void": np.nan}))
    with pytest.raises(TypeError, match="sparse"):
        fitted.fit(scipy.sparse.eye_array(3))
    for name, value in {"method": "knn", "max_iter": 0, "tol": -1, "max_features": "all"}.items():
        with pytest.raises(ValueError, match=name):
            imputer().set_params(**{name: value}).fit(gappy)
    assert_array_equal(fitted.transform(gappy), expected)


def test_a_column_of_names_keeps_its_first_guess():
    ids = [f"u{i}" for i in range(400)]
    ids[300] = ids[301] = "twice"
    table = pd.DataFrame({"id": ids, "x": np.arange(400.0)})
    table.loc[[5, 100], "id"] = None
    fitted = pickle.loads(pickle.dumps(imputer().fit(table)))
    assert fitted.transform(table).loc[[5, 100], "id"].tolist() == ["twice", "twice"]


@METHODS
def test_the_progress_bar_counts_the_steps_of_all_rounds(method, capsys):
    imputer(method, max_iter=2, verbose=1).fit(related(100)[1])
    last = capsys.readouterr().err.rpartition("\r")[2]
    assert "Imputing: 100%" in last
    assert ("10/10" if method == "iterative" else "2/2") in last


@METHODS
@pytest.mark.filterwarnings("ignore:X .* feature names")
def test_estimator_checks(method):
    estimator = imputer(method, n_estimators=3)
    estimator_checks.check_estimator(estimator, on_skip=None)
    for check in (
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
    ):
        check("ForestImputer", estimator)
