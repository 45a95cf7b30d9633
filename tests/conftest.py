import os

import pytest
from hypothesis import settings

os.environ.update(
    KERAS_BACKEND="torch",
    HF_HUB_DISABLE_TELEMETRY="1",
    MLFLOW_DISABLE_TELEMETRY="true",
    DO_NOT_TRACK="1",
)

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_on_missing_package((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_on_missing_package((yield))


def fail_on_missing_package(report):
    """CI installs everything, so there a failed `importorskip` is a fault."""
    if os.environ.get("CI") and report.skipped and "could not import" in str(report.longrepr):
        report.outcome, report.longrepr = "failed", str(report.longrepr)
    return report
