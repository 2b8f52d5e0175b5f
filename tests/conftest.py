import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from treerules.cli import main
from treerules.database.connections import connected
from treerules.verify.runners import SQL_RUNNERS

settings.register_profile(
    "quick",
    max_examples=100,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=700, derandomize=False)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))

os.environ["TREERULES_LANG"] = "en"  # Tests of Chinese ask for it.

ROOT = Path(__file__).parent.parent
SERVERS = ["postgres", "mysql", "mariadb", "spark", "clickhouse"]


@pytest.fixture(
    scope="session", params=[*SQL_RUNNERS, *(pytest.param(name, marks=pytest.mark.servers) for name in SERVERS)]
)
def engine(request):
    return request.param


def pytest_collection_modifyitems(items):
    """A test marked `only("mysql", …)` runs on just those engines."""
    items[:] = [
        item
        for item in items
        if not (only := item.get_closest_marker("only")) or item.callspec.params["engine"] in only.args
    ]


@pytest.fixture(scope="session")
def url(engine):
    variable = f"TREERULES_{engine.upper()}"
    return SQL_RUNNERS.get(engine) or os.environ.get(variable) or pytest.fail(f"{variable} is not set to a URL")


@pytest.fixture(scope="session")
def database(url):
    with connected(url) as connection:
        yield connection


@pytest.fixture(scope="session")
def reference_data():
    """The folder of public tables, which is not part of the project."""
    folder = Path(os.environ.get("TREERULES_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("set TREERULES_DATA to the folder of public tables")
    return folder


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs the command in an empty folder, and requires its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def write(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.fixture(scope="session")
def faults():
    """Small synthetic files, each with one trap for a reader or a learner. The target is the last column."""
    return ROOT / "tests" / "faults"
