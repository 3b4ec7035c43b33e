"""The experiments of Yan et al. (2012), section 6, for ``marginlab reproduce``."""

from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from marginlab.classifiers import ChoquetClassifier, DeviationClassifier, read_training_table
from marginlab.errors import InputError
from marginlab.files import atomic_path
from marginlab.measures import Measure

from ..output import progress_bar
from . import Section

PAPERS_C = 1e5

#: The paper's measures are lost. These are ours: signed, and far from additive.
MEASURES = {
    "2D": Measure.from_values({0: 0.9, 1: 0.8, (0, 1): 0.3}),
    "3D": Measure.from_values(
        {0: 0.9, 1: 0.6, 2: -0.4, (0, 1): 0.2, (0, 2): 1.0, (1, 2): -0.3, (0, 1, 2): 0.5}
    ),
}
_FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
_KERNELS = {"M3 linear": "linear", "M3 polynomial": "poly", "M3 RBF": "rbf"}


def reproduce(*, data: Path | None, figures: Path | None) -> list[Section]:
    """``data`` is a folder with pima.csv and australian.csv. Pictures go into ``figures``."""
    real = {} if data is None else {name: _read(data, name) for name in ("Pima", "Australian")}
    return [_separation(figures), _artificial_table(), _real_table(real)]


def artificial_set(name: str) -> tuple[np.ndarray, np.ndarray]:
    """200 uniform points, in class 1 if their integral is above the median, and else in class 2.

    None is within 0.005 of it. With no gap at all, M2 rightly gives up a point for a shorter μ.
    """
    measure = MEASURES[name]
    X = np.random.default_rng(2012).uniform(size=(1000, len(measure.attributes)))
    lead = measure.integral(X) - np.median(measure.integral(X))
    kept = np.flatnonzero(np.abs(lead) > 0.005)[:200]
    return X[kept], np.where(lead[kept] > 0, 1, 2)


def _separation(figures: Path | None) -> Section:
    X, y = artificial_set("2D")
    train, _ = next(_FOLDS.split(X, y))
    X, first = X[train], y[train] == 1
    m2 = ChoquetClassifier(order=None, C=PAPERS_C, scale="none").fit(X, first)
    msd = DeviationClassifier("msd", scale="none").fit(X, first)
    wrong = [int((model.predict(X) != first).sum()) for model in (m2, msd)]
    notes = ["The paper's points are lost, so ours are drawn anew in the way that it describes."]
    if figures is not None:
        _draw(figures / "yan-figure-1.png", "M2", m2, X, first)
        _draw(figures / "yan-figure-2.png", "MSD", msd, X, first)
        notes.append(f"Drawn as yan-figure-1.png and yan-figure-2.png in {figures}.")
    return Section(
        f"Yan et al., Figures 1 and 2: a training fold of the 2D set ({len(X)} points)",
        ("model", "misclassified: paper", "misclassified: ours"),
        [("M2", "none", wrong[0]), ("MSD", "some", wrong[1])],
        notes,
        agrees=wrong[0] == 0 and wrong[1] > 0,
    )


def _artificial_table() -> Section:
    columns = {name: _compare(*artificial_set(name), "none") for name in MEASURES}
    verdicts = []
    for name, (_, test) in columns.items():
        ours = max(test["M3 polynomial"], test["M3 RBF"])
        rival = max((method for method in test if method not in _KERNELS), key=test.__getitem__)
        verdicts.append(f"{name}: {_verdict(ours, test[rival])} ({rival}).")
    claim = "Its claim that M3 with a nonlinear kernel does best, against the best other method:"
    return Section(
        "Yan et al., Table 1: 5-fold accuracy in % on the artificial sets, C = 1e5",
        ("method", *columns),
        [(method, *(test[method] for _, test in columns.values())) for method in columns["2D"][1]],
        ["The paper's table is lost.", " ".join([claim, *verdicts])],
    )


def _real_table(sets: dict[str, tuple[np.ndarray, np.ndarray]]) -> Section:
    title = "Yan et al., Table 2: 5-fold accuracy in % on Pima and Australian, C = 1e5"
    if not sets:
        advice = "Not run: give --data DIR with pima.csv and australian.csv."
        return Section(title, (), [], [advice])
    results = {}
    with progress_bar("Pima and Australian", 2 * len(sets)) as advance:
        for name, (X, y) in sets.items():
            for scale in ("range", "zscore"):
                results[name, scale] = _compare(X, y, scale)
                advance()
    rows = [
        (name, scale, method, train[method], test[method])
        for (name, scale), (train, test) in results.items()
        for method in test
    ]
    notes = [
        "The paper's table is lost. It scales 'into [−1, 1] with z-score', which is two different "
        "things, so both are run, fitted on the training folds only."
    ]
    for scale in ("range", "zscore"):
        test = results["Australian", scale][1]
        best = max(_KERNELS, key=test.__getitem__)
        notes.append(
            f"Its claim that M3 beats the RBF SVM on Australian, with {scale} scaling and {best}: "
            f"{_verdict(test[best], test['RBF SVM'])}. Against that SVM at its usual C = 1: "
            f"{_verdict(test[best], test['RBF SVM, C = 1'])}."
        )
    return Section(title, ("data", "scaling", "method", "training", "held out"), rows, notes)


def _verdict(ours: float, theirs: float) -> str:
    outcome = "holds" if ours > theirs else "a tie" if ours == theirs else "fails"
    return f"{outcome}, {ours:.1f} against {theirs:.1f}"


def _compare(X: np.ndarray, y: np.ndarray, scale: str) -> tuple[dict[str, float], dict[str, float]]:
    """Each method's mean accuracy in % on the training folds, and on the held-out ones."""
    methods: dict[str, Any] = {
        name: ChoquetClassifier("m3", order=None, C=PAPERS_C, kernel=kernel, scale=scale)
        for name, kernel in _KERNELS.items()
    }
    scaler = {"range": MinMaxScaler((-1, 1)), "zscore": StandardScaler(), "none": None}[scale]
    others = {
        "RBF SVM": SVC(C=PAPERS_C),
        "RBF SVM, C = 1": SVC(),
        "decision tree": DecisionTreeClassifier(
            criterion="entropy", min_samples_leaf=2, random_state=0
        ),
        "logistic regression": LogisticRegression(max_iter=1000),
        "naive Bayes": GaussianNB(),
    }
    methods |= {name: make_pipeline(scaler, method) for name, method in others.items()}
    training, held_out = {}, {}
    for name, method in methods.items():
        folds = cross_validate(
            method, X, y, cv=_FOLDS, return_train_score=True, error_score="raise"
        )
        training[name], held_out[name] = (
            round(100 * float(folds[part].mean()), 1) for part in ("train_score", "test_score")
        )
    return training, held_out


def _read(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    file = f"{name.lower()}.csv"
    for path in (folder / file, folder / "classification" / file):
        if path.is_file():
            X, y = read_training_table(path)
            if any(dtype.kind != "f" for dtype in X.dtypes) or X.isna().any(axis=None):
                raise InputError(f"{path} must hold only numbers, with the class last.")
            return X.to_numpy(), y.to_numpy()
    raise InputError(f"There is no {file} in {folder}.")


def _draw(path: Path, name: str, model: Any, X: np.ndarray, first: np.ndarray) -> None:
    """The points on the floor, and lifted to their scores beside the plane y = b."""
    from matplotlib.figure import Figure

    score, b = model.measure_.integral(X), model.b_
    floor = score.min() - 0.6 * np.ptp(score)
    grid = np.meshgrid(*[np.linspace(0, 1, 81)] * 2)
    surface = model.measure_.integral(np.c_[grid[0].ravel(), grid[1].ravel()]).reshape(81, 81)
    figure = Figure(figsize=(14, 5), layout="constrained")
    for place, (title, elevation, azimuth) in enumerate(
        [("(a) Lifted", 18, -60), ("(b) Edge on", 0, -135)], 1
    ):
        axes: Any = figure.add_subplot(1, 3, place, projection="3d", proj_type="ortho")
        axes.plot_surface(
            *grid,
            np.full_like(surface, b),
            color="grey",
            alpha=0.3,
            rcount=1,
            ccount=1,
            edgecolor="black",
        )
        for side, marker, colour in ((first, "*", "C0"), (~first, ".", "C1")):
            axes.scatter(*X[side].T, score[side], marker=marker, color=colour, depthshade=False)
            axes.scatter(*X[side].T, floor, marker=marker, color=colour, alpha=0.3, s=10)
        axes.set(xlabel="$x_1$", ylabel="$x_2$", zlabel="score $y$", title=title)
        axes.set(xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
        axes.view_init(elevation, azimuth)
        axes.set_box_aspect(None, zoom=0.9)

    axes = figure.add_subplot(1, 3, 3, aspect="equal")
    axes.contour(*grid, surface, [b], colors="black")
    axes.plot(*X[first].T, "*", label="class 1")
    axes.plot(*X[~first].T, ".", label="class 2")
    if (wrong := model.predict(X) != first).any():
        axes.plot(*X[wrong].T, "o", color="black", fillstyle="none", ms=9, label="misclassified")
    axes.set(xlabel="$x_1$", ylabel="$x_2$", title="(c) From above")
    figure.legend(loc="outside lower center", ncols=3)
    figure.suptitle(
        f"{name}: class 1 where $y > b$ = {b:.3g}   ({wrong.sum()} of {len(X)} misclassified)"
    )
    with atomic_path(path) as draft:
        figure.savefig(draft, dpi=110)
