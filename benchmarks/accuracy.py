"""Held-out accuracy of ChoquetClassifierCV beside an RBF SVM tuned over C and gamma.

Both tune themselves by 5-fold cross-validation inside each of the same 5 outer folds. The SVM
tunes on the same number of records at most (2,500), and both are then fitted to the whole fold.
Sets of under 800 records are split three times, since a split moves their accuracy by a point.

    python benchmarks/accuracy.py [--seed N] [NAME ...]
"""

import argparse
import time

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from harness import DATA, report
from marginlab.classifiers import ChoquetClassifierCV


def public_sets():
    for path in [*sorted(DATA.glob("classification/*.csv")), *sorted(DATA.glob("monotone/*.csv"))]:
        table = pd.read_csv(path)
        yield path.stem, table.iloc[:, :-1], table.iloc[:, -1]


def other_sets():
    def above_median(X, y):
        return X, y > np.median(y)

    digits, digit = datasets.load_digits(return_X_y=True)
    alike = np.isin(digit, [1, 8])
    sets = {
        "iris": datasets.load_iris(return_X_y=True),
        "wine": datasets.load_wine(return_X_y=True),
        "diabetes": above_median(*datasets.load_diabetes(return_X_y=True)),
        "digits_1_8": (digits[alike], digit[alike]),
        "moons": datasets.make_moons(400, noise=0.25, random_state=5),
        "clusters": datasets.make_classification(600, 12, n_informative=5, random_state=5),
        "spheres": datasets.make_gaussian_quantiles(
            n_samples=500, n_features=5, n_classes=2, random_state=5
        ),
        "friedman1": above_median(*datasets.make_friedman1(600, noise=1, random_state=5)),
        "friedman2": above_median(*datasets.make_friedman2(500, noise=100, random_state=5)),
    }
    for name, (X, y) in sets.items():
        yield name, pd.DataFrame(X), pd.Series(y)


def tuned_svm(X, y):
    """What GridSearchCV would choose, found faster by sharing each gamma's Gram matrix."""
    rows = np.random.default_rng(0).permutation(len(y))[:2500]
    labels, hits = y[rows], {}
    for gamma in 4.0 ** np.arange(-3, 2) / X.shape[1]:
        K = rbf_kernel(X[rows], gamma=gamma)
        for train, test in StratifiedKFold(5).split(rows, labels):
            known, unseen = K[np.ix_(train, train)], K[np.ix_(test, train)]
            for C in (0.1, 1, 10, 100):
                predicted = SVC(C=C, kernel="precomputed").fit(known, labels[train]).predict(unseen)
                hits[C, gamma] = hits.get((C, gamma), 0) + (predicted == labels[test]).sum()
    C, gamma = max(hits, key=hits.get)
    return SVC(C=C, gamma=gamma, cache_size=1000).fit(X, y)


def compare(name, X, y, seed):
    numeric, y, results = pd.get_dummies(X, dtype=float).to_numpy(float), y.to_numpy(), []
    repeats = 3 if len(y) < 800 else 1
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=seed)
    for train, test in folds.split(X, y):
        start = time.perf_counter()
        ours = ChoquetClassifierCV().fit(X.iloc[train], y[train]).score(X.iloc[test], y[test])
        middle = time.perf_counter()
        scaled = StandardScaler().fit(numeric[train]).transform(numeric)
        theirs = tuned_svm(scaled[train], y[train]).score(scaled[test], y[test])
        results.append((ours, theirs, middle - start, time.perf_counter() - middle))
    ours, theirs, our_seconds, their_seconds = np.mean(results, axis=0)
    report(
        name, f"{ours:.2%} in {our_seconds:.1f} s a fit; SVM {theirs:.2%} in {their_seconds:.1f} s"
    )
    return ours, theirs


def main(names=(), seed=0):
    for title, sets in (("public sets", public_sets()), ("other sets", other_sets())):
        scores = [compare(name, X, y, seed) for name, X, y in sets if not names or name in names]
        if scores:
            ours, theirs = np.mean(scores, axis=0)
            measured = f"{ours:.2%}; tuned RBF SVM {theirs:.2%}"
            report(
                f"Mean accuracy, {len(scores)} {title}",
                measured,
                "at least the SVM's",
                bool(ours >= theirs),
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
