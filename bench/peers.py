"""Every library behind one interface. Each is imported only when it is asked for.

``PEERS[name](table, kind, **settings)`` takes scikit-learn's parameter names, and raises
`Unsupported` if the library cannot grow that model. `kind` is RandomForest, ExtraTrees or
DecisionTree.
"""

import importlib
import pickle
import tempfile
from functools import partial
from pathlib import Path

import numpy as np


class Unsupported(Exception):
    """The library does not have this kind of model."""


class Estimator:
    """A library that follows scikit-learn."""

    def __init__(self, module, table, kind="RandomForest", **settings):
        if kind == "DecisionTree":
            module = module.replace("sklearn.ensemble", "sklearn.tree")
        name = kind + ("Classifier" if table.classification else "Regressor")
        estimator = getattr(importlib.import_module(module), name, None)
        if estimator is None:
            raise Unsupported
        if kind == "DecisionTree":
            # A single tree takes its threads from OMP_NUM_THREADS, if it has any.
            settings = {k: v for k, v in settings.items() if k not in ("n_estimators", "n_jobs")}
        self.new = partial(estimator, **settings)
        self.model = None

    def fit(self, X, y):
        self.model = None  # Or two forests would be in memory at once.
        self.model = self.new().fit(X, y)
        return self

    def predict(self, X):
        return self.model.predict(X)

    def saved_bytes(self):
        return len(pickle.dumps(self.model, protocol=5))


class SnapML(Estimator):
    def __init__(self, table, kind="RandomForest", min_samples_split=2, **settings):
        if kind != "RandomForest" or min_samples_split != 2:
            raise Unsupported
        super().__init__("snapml", table, use_histograms=True, **settings)


class Aocl(Estimator):
    def __init__(self, table, kind="RandomForest", **settings):
        from aoclda.decision_forest import decision_forest

        if kind != "RandomForest" or not table.classification or settings["min_samples_leaf"] > 1:
            raise Unsupported
        # Its default depth, 29, is the most that it allows.
        depth = {"max_depth": settings["max_depth"]} if "max_depth" in settings else {}
        self.new = partial(
            decision_forest,
            n_trees=settings["n_estimators"],
            seed=settings["random_state"],
            features_selection="custom",
            max_features=settings["max_features"],
            min_samples_split=settings["min_samples_split"],
            histogram=True,
            **depth,
        )

    def fit(self, X, y):
        self.model = self.new()
        self.model.fit(X, y)
        return self


class Ydf:
    def __init__(self, table, kind="RandomForest", **settings):
        import ydf

        if kind != "RandomForest":
            raise Unsupported
        ydf.verbose(0)
        self.classification = table.classification
        self.threads = settings["n_jobs"]
        self.new = partial(
            ydf.RandomForestLearner,
            label="y",
            task=ydf.Task.CLASSIFICATION if table.classification else ydf.Task.REGRESSION,
            num_trees=settings["n_estimators"],
            max_depth=settings["max_depth"] + 1 if "max_depth" in settings else -1,
            min_examples=settings["min_samples_leaf"],
            num_candidate_attributes=settings["max_features"],
            compute_oob_performances=False,
            num_threads=self.threads,
            random_seed=settings["random_state"],
        )

    def fit(self, X, y):
        self.model = None
        self.model = self.new().train({"X": X, "y": y})
        return self

    def predict(self, X):
        answers = self.model.predict({"X": X}, num_threads=self.threads)
        if not self.classification:
            return answers
        chosen = answers.argmax(axis=1) if answers.ndim == 2 else (answers > 0.5).astype(int)
        return np.array(self.model.label_classes(), dtype=int)[chosen]

    def saved_bytes(self):
        with tempfile.TemporaryDirectory() as folder:
            self.model.save(folder)
            return sum(path.stat().st_size for path in Path(folder).iterdir())


class OnnxRuntime(Estimator):
    """Serves urwald's forest, since it cannot fit one."""

    serves_only = True

    def __init__(self, table, kind="RandomForest", **settings):
        super().__init__("urwald", table, kind, **settings)
        self.threads = settings["n_jobs"]

    def fit(self, X, y):
        import onnxruntime

        from urwald.export import to_onnx

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.threads
        graph = to_onnx(self.new().fit(X, y)).SerializeToString()
        self.model = onnxruntime.InferenceSession(graph, options)
        self.input = self.model.get_inputs()[0].name
        self.output = self.model.get_outputs()[0].name
        return self

    def predict(self, X):
        return self.model.run([self.output], {self.input: X})[0]


PEERS = {
    "urwald": partial(Estimator, "urwald"),
    "scikit-learn": partial(Estimator, "sklearn.ensemble"),
    "scikit-learn-intelex": partial(Estimator, "sklearnex.ensemble"),
    "aoclda": Aocl,
    "snapml": SnapML,
    "ydf": Ydf,
    "onnxruntime": OnnxRuntime,
}
"""By their names on PyPI."""

FAST_PEERS = ["scikit-learn", "scikit-learn-intelex", "aoclda"]
