"""Built-in files are edited in place, in a copy of the package, and the driver follows."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest

import marginlab_models as mm
from instances import least, simulated_pairs

EDITS = {
    "weights/soft_margin.py": ("return row.slack**p", "return row.slack ** (2 * p)"),
    "weights/hard_margin.py": ("lead >= 1", "lead >= 3"),
    "choquet/m2.py": ("0.5 * model.penalty + C", "2 * model.penalty + 0.3 * model.b + C"),
    "choquet/m1.py": ("lead + row.slack >= 1", "lead + 4 * row.slack >= 2"),
    "choquet/m3.py": ("0.5 * square", "1.5 * square"),
}
SIZES = [20, 400, 3000]
#: Records and attributes: tall, wide, and with more sets than are made as Pyomo variables.
SHAPES = [(30, 2), (900, 3), (40, 12), (150, 16)]

SCRIPT = f"""
import json, sys
import marginlab as ml
from instances import least, simulated_pairs
from reduction.test_edited_files import records

found = {{}}
for size in {SIZES}:
    for C, noise in ((1, 0.3), (None, 0)):
        table, pairs = simulated_pairs(0, 300, 4, size, noise)
        fit = ml.learn_weights(ml.DecisionProblem(table, pairs, scale="none"), C=C)
        assert fit.route.kind == "reduced" or size < 500
        assert fit.route.kind == "reduced" or "few rows" in fit.route.reason
        found[f"{{size}} {{C}}"] = fit.objective, fit.margin * fit.norm_value
for shape in {SHAPES}:
    for name in ("m1", "m2", "m3"):
        fit = ml.ChoquetClassifier(name, scale="none").fit(*records(*shape))
        found[f"{{shape}} {{name}}"] = fit.objective_
search = ml.ChoquetClassifierCV(orders=[1], scales=["none"], Cs=[0.01, 0.1, 1], cv=2)
found["tuned"] = search.fit(*records(200, 3)).cv_results_.sort_values("C")["accuracy"].tolist()
print(json.dumps(found))
"""


def records(count, width):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (count, width))
    return X, np.where(X[:, :2].min(axis=1) + rng.normal(0, 0.3, count) > -0.3, 1, -1)


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    folder = tmp_path_factory.mktemp("edited")
    package = shutil.copytree(Path(mm.__file__).parent, folder / "marginlab_models")
    for name, (old, new) in EDITS.items():
        text = (package / name).read_text(encoding="utf-8")
        assert old in text
        (package / name).write_text(text.replace(old, new, 1), encoding="utf-8")
    path = os.pathsep.join([str(folder), str(Path(__file__).parents[1]), *sys.path])
    environment = os.environ | {"PYTHONPATH": path}
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("size", SIZES)
def test_weights_follow_an_edited_rule(found, size):
    w, D = cp.Variable(4, nonneg=True), {}
    for noise in (0, 0.3):
        table, pairs = simulated_pairs(0, 300, 4, size, noise)
        D[noise] = table.to_numpy()[pairs[:, 0]] - table.to_numpy()[pairs[:, 1]]
    squared = least(cp.sum_squares(w) + cp.sum_squares(cp.pos(1 - D[0.3] @ w)))
    assert found[f"{size} 1"] == pytest.approx([squared, 1], rel=1e-6)
    assert found[f"{size} None"] == pytest.approx([least(cp.norm(w), D[0] @ w >= 3), 3], rel=1e-6)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_classifiers_follow_an_edited_file_on_tall_and_wide_data(found, shape):
    X, y = records(*shape)
    Z = mm.choquet_features(X, 2).values
    mu, b = cp.Variable(Z.shape[1]), cp.Variable()
    lead = cp.multiply(y, Z @ mu - b)
    hinge = cp.sum(cp.pos(1 - lead))
    assert found[f"{shape} m1"] == pytest.approx(least(cp.sum(cp.pos(2 - lead)) / 4), abs=1e-5)
    assert found[f"{shape} m2"] == pytest.approx(
        least(2 * cp.sum_squares(mu) + 0.3 * b + hinge), rel=1e-6
    )
    # Three times the kernel is a third of the penalty in the primal.
    assert found[f"{shape} m3"] == pytest.approx(least(cp.sum_squares(mu) / 6 + hinge), rel=1e-6)


def test_tuning_leaves_libsvm_when_the_model_is_no_svm(found):
    # At a small C the term in b decides every prediction, which only a real fit shows.
    assert found["tuned"][0] < 0.6 < found["tuned"][2]
