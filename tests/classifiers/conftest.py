from pathlib import Path

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def bent():
    """Noisy records whose class follows min(a, b) − c / 2, and new records."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-1, 1, (160, 4)), columns=list("abcd"))
    score = np.minimum(X.a, X.b) - X.c / 2 + rng.normal(0, 0.2, 160)
    return X[:100], np.where(score > -0.3, "yes", "no")[:100], 1.2 * X[100:]


@pytest.fixture
def examples():
    return Path(__file__).parents[2] / "examples"
