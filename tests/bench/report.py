"""The settings that the sections share, and Markdown tables that print each row as soon as it is measured."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean

from harness.compiler import Compiler, Target, Word

from .measure import Cost, Failure

Figure = float | None


@dataclass
class Bench:
    qbecc: Compiler
    flags: list[str]
    qbe: str | None
    peers: list[str] | None  # None: the usual ones for each target
    scale: int | None  # None: the usual one for each section and target
    runs: int
    clock: str
    reuse_times: bool
    folder: Path
    cache: Path
    failures: list[str] = field(default_factory=list)

    def ours(self, target: Target, *arguments: Word) -> list[Word]:
        return [self.qbecc.path, target.option, *self.flags, *arguments]

    def milliseconds(self, cost: Cost) -> float:
        return 1000 * (cost.wall if self.clock == "wall" else cost.cpu)

    @contextmanager
    def attempt(self, name: str) -> Iterator[None]:
        try:
            yield
        except Failure as failure:
            self.failures.append(name)
            print(f"FAIL {name}: {failure}", file=sys.stderr, flush=True)


def ratio(numerator: Figure, denominator: Figure) -> Figure:
    return numerator / denominator if numerator and denominator else None


def show(figure: Figure) -> str:
    if figure is None:
        return "-"
    return f"{figure:,.0f}" if figure >= 100 else f"{figure:.1f}" if figure >= 10 else f"{figure:.2f}"


class Table:
    """The first column names the row."""

    def __init__(self, title: str, note: str, columns: Sequence[str], name_width: int = 14) -> None:
        self.columns = columns
        self.widths = [name_width, *(max(len(column), 6) for column in columns[1:])]
        self.rows: dict[str, Sequence[Figure]] = {}
        print(f"\n## {title}\n\n{note}\n")
        self.print(columns)
        self.print(["-" * name_width, *("-" * (width - 1) + ":" for width in self.widths[1:])])

    def print(self, cells: Sequence[str]) -> None:
        figures = (cell.rjust(width) for cell, width in zip(cells[1:], self.widths[1:]))
        print("|", " | ".join([cells[0].ljust(self.widths[0]), *figures]), "|", flush=True)

    def add(self, name: str, figures: Sequence[Figure]) -> None:
        self.rows[name] = figures
        self.print([name, *map(show, figures)])

    def column(self, heading: str) -> dict[str, float]:
        index = self.columns.index(heading) - 1
        return {name: figure for name, row in self.rows.items() if (figure := row[index])}

    def add_means(self) -> None:
        if len(self.rows) > 1:
            columns = [self.column(heading).values() for heading in self.columns[1:]]
            self.print(["geometric mean", *(show(geometric_mean(values) if values else None) for values in columns)])
