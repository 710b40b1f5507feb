"""urwald as a C++ user meets it: a project outside the tree, and the programs in the docs."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from markdown_blocks import PAGES, ROOT, blocks

import urwald

HEADERS = ROOT / "cpp/include/urwald"
PLANTS = ROOT / "tests/consumer/plants.tsv"
INSTALLED = (Path(urwald._core.__file__).parent / "include").is_dir()
DOC_PROGRAMS = {
    f"{page.stem}_{i}": code for page in PAGES for i, code in enumerate(blocks(page, "cpp"))
}


def run(*command, cwd=None, status=0):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stderr if status else result.stdout


def copy_of_consumer(tmp_path_factory):
    return shutil.copytree(ROOT / "tests/consumer", tmp_path_factory.mktemp("user") / "project")


def build(project, option, *targets):
    run("cmake", "-S", project, "-B", project / "build", option)
    run("cmake", "--build", project / "build", "-j1", "--target", *targets)
    return project / "build"


@pytest.fixture(scope="module")
def with_package(tmp_path_factory):
    """Built with find_package: from the wheel, or in a bare checkout from `cmake --install`."""
    project = copy_of_consumer(tmp_path_factory)
    if INSTALLED:
        option = "-Durwald_DIR=" + run(sys.executable, "-m", "urwald", "--cmake-dir").strip()
    else:
        run("cmake", "-S", ROOT, "-B", project.parent / "urwald")
        run("cmake", "--install", project.parent / "urwald", "--prefix", project.parent / "prefix")
        option = f"-DCMAKE_PREFIX_PATH={project.parent / 'prefix'}"

    (project / "programs").mkdir()
    for name, code in DOC_PROGRAMS.items():
        (project / "programs" / f"{name}.cpp").write_text(code)
    return build(project, option, "serve", *DOC_PROGRAMS)


@pytest.fixture(scope="module")
def with_subdirectory(tmp_path_factory):
    return build(copy_of_consumer(tmp_path_factory), f"-DURWALD_SOURCE={ROOT}", "train")


@pytest.fixture
def plants():
    frame = pd.read_csv(PLANTS, sep="\t")
    return frame, frame.pop("species")


def serve(programs, model, table):
    lines = [line.split() for line in run(programs / "serve", model, table).splitlines()]
    return [line[0] for line in lines], np.array([[*map(float.fromhex, x[1:])] for x in lines])


def write_table(path, frame):
    frame.assign(label="?").to_csv(path, sep="\t", index=False)
    return path


@pytest.mark.parametrize("aggregation", ["mean", "vote"])
def test_cpp_serves_a_python_classifier(with_package, plants, tmp_path, aggregation):
    X, y = plants
    forest = urwald.RandomForestClassifier(20, min_samples_leaf=3, random_state=0).fit(X, y)
    forest.set_params(aggregation=aggregation).save(tmp_path / "model")
    new = X.replace({"soil": {"sand": "gravel"}})[X.columns[::-1]]
    labels, answers = serve(with_package, tmp_path / "model", write_table(tmp_path / "new", new))
    assert labels == list(forest.predict(new))
    np.testing.assert_array_equal(answers, forest.predict_proba(new))


def test_cpp_serves_a_python_regressor_with_numbers_as_levels(with_package, plants, tmp_path):
    X, y = plants[0].assign(plot=np.arange(60) % 4 * 10), np.arange(60) % 4 + np.arange(60) / 60
    forest = urwald.RandomForestRegressor(20, categorical_features=["soil", "plot"]).fit(X, y)
    forest.save(tmp_path / "model")
    _, answers = serve(with_package, tmp_path / "model", write_table(tmp_path / "new", X))
    np.testing.assert_array_equal(answers[:, 0], forest.predict(X))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.drop(columns="rain"), "'rain' is absent"),
        (lambda X: X.assign(sun=1), "'sun' is unknown"),
        (lambda X: X.assign(rain="heavy"), "'rain' holds numbers, not text such as 'heavy'"),
        (lambda X: X.assign(soil=2), "'soil' holds the names of levels"),
    ],
)
def test_cpp_names_a_bad_column(with_package, plants, tmp_path, change, message):
    urwald.RandomForestClassifier(2).fit(*plants).save(tmp_path / "model")
    table = write_table(tmp_path / "new", change(plants[0]))
    assert message in run(with_package / "serve", tmp_path / "model", table, status=1)


def test_cpp_trains_the_forest_that_python_would(with_subdirectory, plants, tmp_path):
    X, y = plants
    error = float.fromhex(run(with_subdirectory / "train", PLANTS, tmp_path / "model"))
    loaded = urwald.load(tmp_path / "model")
    own = urwald.RandomForestClassifier(20, random_state=7, oob_score=True).fit(X, y)
    assert error == own.oob_error_
    assert list(loaded.predict(X)) == list(own.predict(X))
    np.testing.assert_array_equal(loaded.predict_proba(X), own.predict_proba(X))


@pytest.mark.parametrize("name", DOC_PROGRAMS)
def test_program_in_the_docs_runs(with_package, name, tmp_path):
    run(with_package / name, cwd=tmp_path)


@pytest.mark.skipif(not INSTALLED, reason="urwald was built in place, not installed")
def test_include_dir_holds_the_headers():
    folder = Path(run(sys.executable, "-m", "urwald", "--include-dir").strip())
    assert (folder / "urwald/urwald.hpp").is_file()


def reachable_from(*headers):
    found, pending = set(), [*headers]
    while pending:
        if (header := pending.pop()) not in found:
            found.add(header)
            pattern = r'^#(?:include|define URWALD_KERNELS) "urwald/(.+)"'
            pending += re.findall(pattern, (HEADERS / header).read_text(), re.MULTILINE)
    return found


def test_serving_includes_no_training():
    folders = ("model", "predict", "io")
    light = [f"{folder}/{name}" for folder in folders for name in os.listdir(HEADERS / folder)]
    reached = reachable_from("serve.hpp", *light)
    assert [name for name in reached if name.startswith(("train/", "split/", "criteria/"))] == []


def test_the_umbrella_header_includes_all_others():
    headers = {str(path.relative_to(HEADERS)) for path in HEADERS.rglob("*.hpp")}
    assert headers - reachable_from("urwald.hpp") == set()
