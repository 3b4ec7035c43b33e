import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--without-ipopt", action="store_true", help="leave out tests that need Ipopt")


def pytest_collection_modifyitems(config, items):
    """Nothing is left out unasked: a missing Ipopt has to fail the tests."""
    if config.getoption("--without-ipopt"):
        items[:] = [i for i in items if "ipopt" not in i.name and not i.get_closest_marker("ipopt")]


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets beside the checkout, which is no part of the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


@pytest.fixture
def marginlab(capsys):
    """Run the command line in this process, and return its exit code, stdout and stderr."""
    from marginlab.cli.main import main

    def run(*words):
        code = main([str(word) for word in words])
        return code, *capsys.readouterr()

    return run


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    found = [shutil.which(name) for name in ("chromium", "chromium-browser", "google-chrome")]
    if not any(found):
        pytest.skip("there is no Chromium on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=next(filter(None, found)))
        yield browser
        browser.close()
