"""What the benchmarks share: timing, limits, and writing their figures into the docs."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"


@dataclass(frozen=True)
class Check:
    """A measured figure, which must be at least or at most its limit."""

    name: str
    value: float
    at_least: float | None = None
    at_most: float | None = None

    @property
    def holds(self) -> bool:
        if self.at_least is not None:
            return self.value >= self.at_least
        return self.value <= self.at_most


def verdict(checks: Iterable[Check]) -> int:
    """Print each check, and return the exit status: 1 if one is missed."""
    missed = False
    for check in checks:
        limit = f"≤ {check.at_most:g}" if check.at_least is None else f"≥ {check.at_least:g}"
        print(f"{check.name}: {short(check.value)} ({limit}) {'ok' if check.holds else 'MISSED'}")
        missed |= not check.holds
    return int(missed)


def timed(job: Callable[..., object], *arguments: object, **options: object) -> tuple:
    """The job's result, and its wall time."""
    start = time.perf_counter()
    return job(*arguments, **options), time.perf_counter() - start


def side_by_side(jobs: Sequence[Callable[[], object]], budget: float) -> list[float]:
    """The least wall time of each job. They take turns, so that noise falls on all alike."""
    best, deadline = [timed(job)[1] for job in jobs], time.perf_counter() + budget
    deadline -= sum(best)
    while time.perf_counter() < deadline:
        best = [min(least, timed(job)[1]) for least, job in zip(best, jobs, strict=True)]
    return best


def short(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    head, *body = (f"| {' | '.join(map(str, row))} |" for row in (header, *rows))
    return "\n".join([head, "|---|" + "---:|" * (len(header) - 1), *body])


def publish(name: str, text: str, page: str = "performance") -> None:
    """Print the text, and put it between the page's markers of this name, or at the page's end."""
    path, start, end = DOCS / f"{page}.md", f"<!-- {name} -->", f"<!-- end of {name} -->"
    old = path.read_text(encoding="utf-8")
    before, rest = old.split(start) if start in old else (old + "\n", end + "\n")
    path.write_text(f"{before}{start}\n{text}\n{end}{rest.split(end)[1]}", encoding="utf-8")
    print(text, end="\n\n", flush=True)
