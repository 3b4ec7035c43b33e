"""Input past a limit is refused before the work starts: here, within caps on memory and CPU."""

import subprocess
import sys

import pytest

SCRIPT = """
import resource, sys
import numpy as np, pandas as pd, psutil
import marginlab as ml, marginlab_models as mm

[getattr(ml, name) for name in ml.__all__]
rng = np.random.default_rng(0)


def table(rows, columns):
    return pd.DataFrame(rng.random((rows, columns)))


def ranked(rows, columns=3, **settings):
    scores = table(rows, columns)
    return ml.DecisionProblem(scores, ranking=-scores.sum(axis=1), **settings)


def labelled(rows, columns):
    return table(rows, columns), np.arange(rows) % 2


def empty_file(name, size):
    with open(name, "wb") as file:
        file.truncate(size)
    return name


ml.learn_weights(ranked(400), C=1)  # threads and solvers take their address space first
room = psutil.Process().memory_info().vms + 1_000_000_000
resource.setrlimit(resource.RLIMIT_AS, (room, room))
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
for case in sys.argv[1:]:
    try:
        eval(case)
        print("accepted", flush=True)
    except ml.LimitError as error:
        print("refused:", " ".join(str(error).split()), flush=True)
    except Exception as error:
        print(repr(error)[:300], flush=True)
"""

CASES = {
    "criteria": "ml.DecisionProblem(table(3, 2001))",
    "scores": "ml.DecisionProblem(pd.DataFrame(np.broadcast_to(1.0, (300_000, 1000)), copy=False))",
    "value curves": "ranked(5, 100, value=ml.Piecewise(1000))",
    "capacity": "ranked(5, 60, value=ml.Choquet(5))",
    "an edit on every pair": "ml.learn_weights(ranked(50_000), edit=lambda m: m.margin[0])",
    "listed pairs": "ml.learn_weights(ranked(5_000)).statements",
    "p = 1.5 on implied pairs": "ml.learn_weights(ranked(40_000), C=1e-9, p=1.5)",
    "restriction length": "ranked(3, restrictions='1+' * 10**6)",
    "restriction nesting": "ranked(3, restrictions='(' * 5000)",
    "relations": "ml.robustness(ml.DecisionProblem(table(50_000, 3))).necessary",
    "acceptability": "ml.robustness(ml.DecisionProblem(table(50_000, 3))).rank_acceptability",
    "samples": "ml.robustness(ranked(3), samples=10**9).sampled_weights",
    "attributes": "ml.ChoquetClassifier(order=None).fit(*labelled(4, 5001))",
    "order": "ml.ChoquetClassifier(order=6).fit(*labelled(10, 200))",
    "features": "ml.ChoquetClassifier(order=3).fit(*labelled(20_000, 100))",
    "Gram matrix": "ml.ChoquetClassifier('m3', kernel='rbf').fit(*labelled(50_000, 3))",
    "monotone": "ml.ChoquetClassifier(order=3, monotone=True).fit(*labelled(20, 30))",
    "classes": "ml.ChoquetClassifier().fit(table(3000, 2), np.arange(3000) % 1000)",
    "knapsack items": "ml.Knapsack(np.ones((2, 200_000)), np.ones(200_000), 5)",
    "table file": "ml.read_table(empty_file('huge.csv', 3 * 10**9))",
    "problem file": "ml.read_problem(empty_file('huge.toml', 10**8))",
    "model file": "ml.load_classifier(empty_file('huge.json', 3 * 10**9))",
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("only Linux enforces a cap on address space")
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, *CASES.values()],
        cwd=tmp_path_factory.mktemp("limits"),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return dict(zip(CASES, done.stdout.splitlines(), strict=True))


@pytest.mark.parametrize("case", CASES)
def test_the_refusal_states_the_limit(outcomes, case):
    assert outcomes[case].startswith("refused:")
    assert any(character.isdigit() for character in outcomes[case])
