"""How long qbecc takes, and how much memory, beside QBE doing the same job."""

import os
from collections.abc import Sequence
from pathlib import Path

from harness.compiler import Target, Word

from .measure import Command, measure_with_memory, race
from .peers import QBE_TARGETS, find_gcc
from .programs import Program
from .report import Bench, Figure, Table, ratio

SHORT_RUN_FACTOR = 10  # a job of a few milliseconds is run this many times more often
HELLO = """\
data $greeting = { b "hello, world", b 0 }

export function w $main() {
@start
    %length =w call $puts(l $greeting)
    %failed =w csltw %length, 0
    jnz %failed, @failure, @success
@failure
    ret 1
@success
    ret 0
}
"""


class Jobs:
    """The commands with which each compiler takes one file to each stage. QBE's are empty where it is absent."""

    def __init__(self, bench: Bench, target: Target, il: Path) -> None:
        self.bench, self.target, self.il = bench, target, il
        self.assembly, self.object, self.executable = (bench.folder / name for name in ("out.s", "out.o", "out"))
        self.qbe: list[Command] = []
        if bench.qbe and target.triple in QBE_TARGETS:
            self.qbe = [[bench.qbe, "-t", QBE_TARGETS[target.triple], il, "-o", self.assembly]]

    def our_assembly(self, *flags: str) -> list[Command]:
        return [self.bench.ours(self.target, "-S", *flags, self.il, "-o", self.assembly)]

    def our_object(self) -> list[Command]:
        return [self.bench.ours(self.target, "-c", self.il, "-o", self.object)] if self.target.links else []

    def our_program(self, *flags: str) -> list[Command]:
        return [self.bench.ours(self.target, self.il, *flags, "-o", self.executable)] if self.target.links else []

    def qbe_object(self) -> list[Command]:
        assembler = "as" if self.target == self.bench.qbecc.host else f"{self.target.triple}-as"
        usable = self.qbe and find_gcc(self.bench, self.target)
        return [*self.qbe, [assembler, self.assembly, "-o", self.object]] if usable else []

    def qbe_program(self, *flags: str) -> list[Command]:
        gcc = find_gcc(self.bench, self.target)
        return [*self.qbe, [gcc, "-no-pie", self.assembly, *flags, "-o", self.executable]] if self.qbe and gcc else []


def times(bench: Bench, rivals: Sequence[list[Command]], runs: int, source: Word = os.devnull) -> list[Figure]:
    return [bench.milliseconds(cost) or None for cost in race(rivals, runs, source)]


def peak(steps: list[Command]) -> Figure:
    return measure_with_memory(steps[0])[1] if steps else None


def method(bench: Bench) -> str:
    return f"{'Wall-clock' if bench.clock == 'wall' else 'CPU'} time, best of {bench.runs} or more."


def report_compile_time(bench: Bench, target: Target, programs: Sequence[Program]) -> Table:
    """The real programs if there are any, since the kernels are so small that start-up is much of their time."""
    real = [program for program in programs if not program.is_kernel and target == bench.qbecc.host]
    note = method(bench) + " The five middle columns are QBE's time over qbecc's, with `as` for -c and `cc` for link."
    columns = ["program", "-S ms", "QBE ms", "-S", "-S -j1", "-S -O0", "-c", "link", "MB", "QBE MB"]
    table = Table(f"Compile time: {target.triple}", note, columns)
    for program in real or [program for program in programs if program.is_kernel]:
        with bench.attempt(f"compiling {program.name} for {target.triple}"):
            jobs = Jobs(bench, target, program.il)
            rivals = [jobs.qbe, jobs.our_assembly(), jobs.our_assembly("-j1"), jobs.our_assembly("-O0")]
            qbe, *ours = times(bench, rivals, bench.runs * 2)
            objects = times(bench, [jobs.qbe_object(), jobs.our_object()], bench.runs)
            libraries = program.link_flags
            links = times(bench, [jobs.qbe_program(*libraries), jobs.our_program(*libraries)], bench.runs)
            speeds = [*(ratio(qbe, time) for time in ours), ratio(*objects), ratio(*links)]
            table.add(program.name, [ours[0], qbe, *speeds, peak(jobs.our_assembly()), peak(jobs.qbe)])
    table.add_means()
    return table


def report_start_up(bench: Bench, target: Target) -> None:
    hello = bench.folder / "hello.ssa"
    hello.write_text(HELLO)
    jobs = Jobs(bench, target, hello)
    drop_in = bench.qbecc.path.parent.parent / "libexec/qbecc/qbe"
    rows: dict[str, tuple[list[Command], list[Command]]] = {
        "to assembly": (jobs.our_assembly(), jobs.qbe),
        "to an object": (jobs.our_object(), jobs.qbe_object()),
        "to a program": (jobs.our_program(), jobs.qbe_program()),
    }
    if "linux" in target.triple:
        rows["with the tiny runtime"] = jobs.our_program("--runtime=tiny"), jobs.qbe_program()
    if target == bench.qbecc.host:
        rows["as qbe, standard input"] = [[drop_in]], [[bench.qbe]] if bench.qbe else []
        rows["interpreted"] = [[bench.qbecc.path, "--interpret", hello]], []
    columns = ["hello world", "ms", "QBE ms", "speed / QBE"]
    table = Table(f"Start-up: {target.triple}", method(bench) + " Whole processes.", columns, name_width=22)
    for name, rivals in rows.items():
        with bench.attempt(f"hello world {name}"):
            ours, qbe = times(bench, rivals, bench.runs * SHORT_RUN_FACTOR, hello)
            table.add(name, [ours, qbe, ratio(qbe, ours)])
