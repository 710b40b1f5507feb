"""save, load, pickle and copies."""

import copy
import enum
import errno
import io
import os
import pickle
import resource
import struct
import subprocess
import sys
import textwrap
import threading
import zlib

import joblib
import numpy as np
import pytest
from sklearn.datasets import make_classification

import urwald
from urwald import _plain_data

pytestmark = pytest.mark.filterwarnings("ignore:Some inputs do not have OOB scores")
X, y = make_classification(200, 6, n_informative=4, n_classes=3, random_state=0)


@pytest.fixture
def forest():
    return urwald.RandomForestClassifier(
        15, oob_score=True, class_weight={0: 1, 1: 2, 2: 0.5}, max_depth=6, random_state=3
    ).fit(X, y)


@pytest.fixture
def path(tmp_path, forest):
    forest.save(tmp_path / "model.urwald")
    return tmp_path / "model.urwald"


def by_file(forest, path):
    forest.save(path)
    return urwald.load(path)


def by_joblib(forest, path):
    joblib.dump(forest, path)
    return joblib.load(path)


WAYS = {
    "file": by_file,
    "joblib": by_joblib,
    "pickle": lambda forest, _: pickle.loads(pickle.dumps(forest)),
    "deepcopy": lambda forest, _: copy.deepcopy(forest),
    "copy": lambda forest, _: copy.copy(forest),
}


def run_python(code, folder):
    command = [sys.executable, "-c", textwrap.dedent(code)]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("way", WAYS)
def test_a_copy_is_the_same_estimator(forest, tmp_path, way):
    oob = forest.oob_decision_function_
    twin = WAYS[way](forest, tmp_path / "model")
    assert type(twin) is type(forest)
    assert twin.get_params() == forest.get_params()
    assert twin.oob_score_ == forest.oob_score_
    np.testing.assert_array_equal(twin.oob_decision_function_, oob)
    np.testing.assert_array_equal(twin.predict_proba(X), forest.predict_proba(X))
    np.testing.assert_array_equal(twin.apply(X), forest.apply(X))
    np.testing.assert_array_equal(twin.feature_importances_, forest.feature_importances_)
    np.testing.assert_array_equal(twin.estimators_samples_[4], forest.estimators_samples_[4])

    for each in (twin, forest):
        each.set_params(warm_start=True, n_estimators=20).fit(X, y)
    np.testing.assert_array_equal(twin.predict_proba(X), forest.predict_proba(X))


@pytest.mark.parametrize("way", WAYS)
def test_a_policy_chosen_after_the_fit_is_kept(forest, tmp_path, way):
    forest.set_params(aggregation="vote", tie_break="random")
    twin = WAYS[way](forest, tmp_path / "model")
    np.testing.assert_array_equal(twin.predict_proba(X), forest.predict_proba(X))
    np.testing.assert_array_equal(twin.predict(X), forest.predict(X))
    with pytest.raises(Exception, match="aggregation"):
        _ = twin.oob_score_


def test_a_pickle_names_no_private_class(forest):
    names = set()

    class Reader(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    forest.set_params(criterion=lambda p: 1 - p.max(axis=-1))
    Reader(io.BytesIO(pickle.dumps(forest))).load()
    assert names == {"urwald._persistence._blank"}


class Subclass(urwald.DecisionTreeClassifier):
    pass


class Shade(enum.StrEnum):
    DARK = "dark"
    PALE = "pale"


def test_a_pickle_keeps_a_subclass_its_attributes_and_labels_of_any_type():
    tree = Subclass().fit(X, np.array([*Shade], dtype=object)[y % 2])
    tree.note = "mine"
    twin = pickle.loads(pickle.dumps(tree))
    assert (type(twin), twin.note) == (Subclass, "mine")
    assert twin.classes_[0] is Shade.DARK


def test_a_very_deep_tree_is_saved_on_a_small_stack(tmp_path):
    rows = np.arange(5000)[:, None]
    tree = urwald.DecisionTreeClassifier().fit(rows, rows[:, 0] % 2)
    loaded = []
    earlier = threading.stack_size(256 * 1024)
    thread = threading.Thread(target=lambda: loaded.append(by_file(tree, tmp_path / "model")))
    thread.start()
    threading.stack_size(earlier)
    thread.join()
    np.testing.assert_array_equal(loaded[0].predict(rows), rows[:, 0] % 2)


def test_the_container_is_as_documented(path):
    data, at, tags, checksums = path.read_bytes(), 12, [], b""
    assert data[:at] == b"\x89URWALD\n\x01\0\0\0"
    while at < len(data):
        tag, size = struct.unpack_from("<4sQ", data, at)
        section, at = data[at : at + 12 + size], at + 16 + size
        assert data[at - 4 : at] == struct.pack("<I", zlib.crc32(section))
        tags.append(tag)
        checksums += data[at - 4 : at]
    assert tags == [b"SCHM", b"FRST", b"bags", b"half", b"meta", *[b"TREE"] * 15, b"DONE"]
    assert section[12:] == checksums[:-4]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-900] + bytes([data[-900] ^ 4]) + data[-899:], "checksum"),
        (lambda data: data[:-1], "cut short"),
        (lambda data: b"", "cut short"),
        (lambda data: data[:8] + b"\x02" + data[9:], "version 2, which is newer"),
        (lambda data: pickle.dumps(data), "not an urwald model"),
    ],
)
def test_damage_is_named(path, damage, message):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match=message):
        urwald.load(path)


def test_a_damaged_pickle_is_refused(forest):
    data = bytearray(pickle.dumps(forest))
    data[data.index(b"TREE") + 40] ^= 1
    with pytest.raises(ValueError, match="checksum"):
        pickle.loads(data)


def test_file_errors_are_os_errors(forest, tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        urwald.load(tmp_path / "absent")
    with pytest.raises(FileNotFoundError, match="absent/model"):
        forest.save(tmp_path / "absent/model")
    with pytest.raises(IsADirectoryError):
        forest.save(tmp_path)


def test_a_write_that_fails_leaves_the_old_file(forest, path):
    before = path.read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2, limits[1]))
    try:
        with pytest.raises(OSError) as failure:
            forest.set_params(aggregation="vote").save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert failure.value.errno == errno.EFBIG
    assert path.read_bytes() == before
    assert os.listdir(path.parent) == [path.name]


def test_saving_keeps_links_and_permissions(forest, path):
    path.chmod(0o600)
    link = path.with_name("latest")
    link.symlink_to(path.name)
    forest.set_params(aggregation="vote").save(link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert urwald.load(path).aggregation == "vote"


def test_save_refuses_code_and_unfitted_models(forest, tmp_path):
    with pytest.raises(ValueError, match="holds no code"):
        forest.set_params(aggregation=lambda block: block.max(axis=1)).save(tmp_path / "model")
    with pytest.raises(ValueError, match="not fitted"):
        urwald.RandomForestRegressor().save(tmp_path / "model")
    assert os.listdir(tmp_path) == []


def test_users_code_travels_by_value_and_is_restored_only_when_needed(tmp_path, monkeypatch):
    (tmp_path / "private_helper.py").write_text("def square(p): return p * p")
    (tmp_path / "private_rules.py").write_text(
        "import private_helper\n"
        "def largest(block): return block.max(axis=1)\n"
        "def impurity(p): return 1 - private_helper.square(p).sum(axis=-1)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    import private_rules

    urwald.register_aggregation("private_largest")(private_rules.largest)
    forest = urwald.RandomForestClassifier(
        5, criterion=private_rules.impurity, aggregation="private_largest", max_depth=3
    ).fit(X, y)
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    (elsewhere / "model").write_bytes(pickle.dumps((forest, X, y, forest.predict_proba(X))))
    run_python(
        """
        import pickle, pytest
        forest, X, y, expected = pickle.load(open("model", "rb"))
        forest = pickle.loads(pickle.dumps(forest))
        assert (forest.predict_proba(X) == expected).all()
        assert "code" not in vars(forest._packed["criterion"])
        with pytest.raises(ValueError, match="impurity is not available.*private_helper"):
            forest.fit(X, y)
        forest.set_params(criterion="gini").fit(X, y)
        assert pickle.loads(pickle.dumps(forest)).criterion == "gini"
        """,
        elsewhere,
    )


def test_a_file_with_a_users_criterion_predicts_but_does_not_refit(tmp_path):
    forest = urwald.RandomForestClassifier(5, criterion=lambda p: 1 - p.max(axis=-1)).fit(X, y)
    loaded = by_file(forest, tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(X), forest.predict_proba(X))
    with pytest.raises(ValueError, match="criterion"):
        loaded.fit(X, y)


def test_plain_data_keeps_its_types_and_refuses_objects():
    value = {"a": (1, [None, True, float("inf")]), 2: b"\n\xff", "text": "ü\n"}
    assert _plain_data.decode(_plain_data.encode(value)) == value
    with pytest.raises(TypeError, match="cannot hold"):
        _plain_data.encode(np.array([print]))
    with pytest.raises(ValueError, match="damaged"):
        _plain_data.decode(b'{"array": ["O", [1], 0, 8]}\n12345678')
