"""Run the product beside its peers, and print a Markdown table for each topic.

python benchmarks/run.py                  every topic; this takes about an hour
python benchmarks/run.py weights          one topic
python benchmarks/run.py weights small    some of a topic's parts
"""

import os
import platform
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

TOPICS = (
    "weights",
    "rules",
    "cones",
    "plain_cones",
    "nonlinear",
    "classifiers",
    "accuracy",
    "elicitation",
    "fronts",
    "robustness",
    "surveys",
    "sorting",
    "study",
    "files",
    "features",
)


def main(topic=None, *parts):
    if topic not in (None, *TOPICS):
        sys.exit(f"The topics are {', '.join(TOPICS)}.")
    packages = ("pyomo", "highspy", "piqp", "clarabel", "cvxpy", "scikit-learn")
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, {versions}")
    for name in [topic] if topic else TOPICS:
        print(f"\n## {name}\n\n| Work | Measured | Target | |\n|---|---|---|---|", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py"), *parts], check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
