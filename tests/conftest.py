from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail where a test would be skipped")
    parser.addoption("--record-passed", type=Path, help="list the tests that pass in this file")
    parser.addoption("--except-passed", type=Path, help="leave out the tests that this file lists")


def pytest_terminal_summary(terminalreporter, config):
    """A test that warned, as the passes do without z3, is not recorded, and so runs again."""
    record, is_worker = config.getoption("--record-passed"), hasattr(config, "workerinput")
    if record and not is_worker:
        passed, warned = (
            {report.nodeid for report in terminalreporter.stats.get(outcome, [])}
            for outcome in ("passed", "warnings")
        )
        record.write_text("\n".join(sorted(passed - warned)), encoding="utf-8")


def pytest_collection_modifyitems(config, items):
    """Only a test that is known to have passed is left out, so two runs together miss none."""
    if record := config.getoption("--except-passed"):
        passed = set(record.read_text(encoding="utf-8").split("\n"))
        config.hook.pytest_deselected(items=[item for item in items if item.nodeid in passed])
        items[:] = [item for item in items if item.nodeid not in passed]


def fail_if_skipped(report, config):
    if report.skipped and config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"skipped under --no-skips: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return fail_if_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return fail_if_skipped((yield), collector.config)
