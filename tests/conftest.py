import os
import re
import sys

import pytest
from hypothesis import settings

os.environ.update(
    KERAS_BACKEND="torch",
    HF_HUB_DISABLE_TELEMETRY="1",
    MLFLOW_DISABLE_TELEMETRY="true",
    DO_NOT_TRACK="1",
    OMP_NUM_THREADS="1",  # The tests' models are tiny, and threads only slow them.
)

# Many tests start a process. Without saved bytecode, each would compile NumPy and the rest anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")

MISSING_PACKAGE = re.compile("could not import|needs (wordnet-base|Chromium|pdflatex|a CJK font)")


def pytest_addoption(parser):
    parser.addoption(
        "--all-installed",
        action="store_true",
        help="fail the tests that would skip for want of a package",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_xdist_auto_num_workers(config):
    """Chosen tests run in this process, since workers take longer to start than most tests."""
    return 0 if config.option.file_or_dir or config.option.keyword else None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return fail_on_missing_package((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return fail_on_missing_package((yield), collector.config)


def fail_on_missing_package(report, config):
    reason = str(report.longrepr) if report.skipped else ""
    if config.option.all_installed and MISSING_PACKAGE.search(reason):
        report.outcome, report.longrepr = "failed", reason
    return report
