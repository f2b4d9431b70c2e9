"""Measures processes. Rivals take turns and each keeps its best run, so a busy moment counts against none of them."""

import os
import resource
import shlex
import shutil
import struct
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.compiler import Word, decode, run

Command = Sequence[Word]


class Failure(Exception):
    """A build or a run that went wrong. The report goes on without it, and ends as a failure."""


@dataclass(frozen=True)
class Cost:
    wall: float
    user: float
    cpu: float  # user and system

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.wall + other.wall, self.user + other.user, self.cpu + other.cpu)

    def best(self, other: "Cost") -> "Cost":
        return Cost(min(self.wall, other.wall), min(self.user, other.user), min(self.cpu, other.cpu))


def must_run(command: Command) -> None:
    outcome = run(command, timeout=600)
    if outcome.status != 0:
        raise Failure(f"{shlex.join(map(str, command))}: {outcome.summary()}")


def measure(command: Command, output: Word = os.devnull, source: Word = os.devnull, cpu_limit: int = 600) -> Cost:
    words = [str(word) for word in command]
    streams = [
        (os.POSIX_SPAWN_OPEN, 0, str(source), os.O_RDONLY, 0),
        (os.POSIX_SPAWN_OPEN, 1, str(output), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644),
    ]
    start = time.perf_counter()
    process = os.posix_spawnp(words[0], words, os.environb, file_actions=streams)
    resource.prlimit(process, resource.RLIMIT_CPU, (cpu_limit, cpu_limit))
    _, status, usage = os.wait4(process, 0)
    cost = Cost(time.perf_counter() - start, usage.ru_utime, usage.ru_utime + usage.ru_stime)
    if status != 0:
        raise Failure(f"{shlex.join(words)}: exit status {os.waitstatus_to_exitcode(status)} after {cost.cpu:.1f} s")
    return cost


def measure_with_output(command: Command) -> tuple[Cost, str]:
    with tempfile.NamedTemporaryFile() as output:
        return measure(command, output.name), decode(output.read())


def race(rivals: Sequence[Sequence[Command]], runs: int, source: Word = os.devnull) -> list[Cost]:
    """Each rival is a sequence of commands, whose costs add up."""

    def one_round() -> list[Cost]:
        return [sum((measure(command, source=source) for command in steps), Cost(0, 0, 0)) for steps in rivals]

    best = one_round()
    for _ in range(runs - 1):
        best = [old.best(new) for old, new in zip(best, one_round())]
    return best


def measure_with_memory(command: Command, cpu_limit: int = 600) -> tuple[Cost, float | None]:
    """Also the peak in MB, if GNU time is installed. A child of this process would inherit Python's own peak."""
    if not shutil.which("time"):
        return measure(command, cpu_limit=cpu_limit), None
    with tempfile.NamedTemporaryFile() as report:
        cost = measure(["time", "-f", "%M", "-o", report.name, *command], cpu_limit=cpu_limit)
        return cost, int(report.read()) * 1024 / 1e6


def text_size(path: Path) -> int | None:
    """The bytes of code in a 64-bit ELF object."""
    data = path.read_bytes()
    if not data.startswith(b"\x7fELF\x02"):
        return None
    executable = 4
    table, entry_size, count = struct.unpack_from("<Q10xHH", data, 0x28)
    sections = (struct.unpack_from("<8xQ16xQ", data, table + index * entry_size) for index in range(count))
    return sum(int(size) for flags, size in sections if flags & executable)
