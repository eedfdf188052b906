"""With `--strict-skips`, as CI runs, a skip fails unless it is one of those expected here."""

import os
import platform
import re

import pytest

#: What `.ci/run` cannot install.
EXPECTED = ["CUDA GPU", "needs the royalegym extra", "no reference data"]
if not hasattr(os, "geteuid") or os.geteuid() != 0:
    EXPECTED += ["namespaces", "chromium", "Node.js"]
if platform.machine() != "x86_64":
    EXPECTED += ["x86-64"]


def pytest_addoption(parser):
    parser.addoption("--strict-skips", action="store_true", help="fail on an unexpected skip")


def fail_if_unexpected(report, config):
    if config.getoption("--strict-skips") and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[-1]
        if not re.search("|".join(map(re.escape, EXPECTED)), reason):
            report.outcome, report.longrepr = "failed", f"Unexpected skip. {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    return fail_if_unexpected((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return fail_if_unexpected((yield), collector.config)
