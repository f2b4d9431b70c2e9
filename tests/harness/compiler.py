"""qbecc as the scripts see it: a command, the targets that it lists, and the outcome of running it."""

import argparse
import os
import re
import signal
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
PROJECT = TESTS.parent
SKIPPED = 77  # the exit status that CTest reports as a skipped test
TIMED_OUT = -1000
INTERPRETER = "interpreter"

Word = str | Path


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str

    def summary(self) -> str:
        ending = "no result in time" if self.status == TIMED_OUT else f"exit status {self.status}"
        return "\n".join([ending, *(line[:200] for line in self.err.splitlines()[:8])])


def run(command: Sequence[Word], stdin: str = "", timeout: float = 120) -> Outcome:
    """Runs a command in a process group of its own, so that a timeout also ends what it started."""
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, process_group=0) as process:
        try:
            out, err = process.communicate(encode(stdin), timeout)
        except BaseException as reason:
            os.killpg(process.pid, signal.SIGKILL)
            if isinstance(reason, subprocess.TimeoutExpired):
                return Outcome(TIMED_OUT, "", "")
            raise
    return Outcome(process.returncode, decode(out), decode(err))


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def decode(data: bytes) -> str:
    return data.decode(errors="surrogateescape").replace("\r\n", "\n")


def matches(name: str, patterns: Sequence[str]) -> bool:
    """A pattern is the start of a name, with wildcards: `riscv64`, `*-linux`."""
    return any(fnmatchcase(name, pattern + "*") for pattern in patterns)


@dataclass(frozen=True)
class Target:
    triple: str
    links: bool = False
    runs: bool = False
    has_libc: bool = False
    compiles_c: bool = False
    toolchain: Path | None = None  # in place of the shipped one

    @property
    def option(self) -> str:
        return f"--toolchain={self.toolchain}" if self.toolchain else f"--target={self.triple}"

    @property
    def tool_prefix(self) -> str:
        """Of GNU's cross tools."""
        return self.triple.replace("windows-gnu", "mingw32") + "-"

    @property
    def portable_runtime(self) -> list[str]:
        """Options for a program that needs no C library, but takes `%l` to be 64 bits as Windows' library does not."""
        return ["--runtime=tiny"] if "windows" in self.triple else []


def parse_target(line: str) -> Target:
    triple, *words = re.findall(r"[\w.-]+", line)
    return Target(triple, "link" in words, "run" in words, "libc" in words, "C" in words)


class Compiler:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()

    def __call__(self, *arguments: Word, stdin: str = "", timeout: float = 120) -> Outcome:
        return run([self.path, *arguments], stdin, timeout)

    @cached_property
    def targets(self) -> list[Target]:
        listing = self("--list-targets")
        targets = [parse_target(line) for line in listing.out.splitlines() if re.match(r"\w+-\w", line)]
        if listing.status != 0 or not targets:
            raise SystemExit(f"{self.path} --list-targets: {listing.summary()}")
        return targets

    @cached_property
    def host(self) -> Target | None:
        machine = os.uname()
        pattern = f"{machine.machine}-*{machine.sysname.lower()}"
        return next((target for target in self.targets if matches(target.triple, [pattern])), None)

    def select(self, patterns: Sequence[str]) -> list[Target]:
        """The targets that match any of the patterns, one of which may be `host`."""
        chosen = [t for t in self.targets if matches(t.triple, patterns) or ("host" in patterns and t == self.host)]
        if not chosen:
            print(f"skipped: no target matches {','.join(patterns)}")
            raise SystemExit(SKIPPED)
        return chosen


def command_line(description: str | None, jobs: bool = True) -> argparse.ArgumentParser:
    """A parser with the options that every script has."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--qbecc", type=Path, default=PROJECT / "build/bin/qbecc", help="default: the one in build/")
    if jobs:
        parser.add_argument("-j", "--jobs", type=int, default=os.cpu_count(), help="default: one for each core")
    return parser


def comma_list(text: str) -> list[str]:
    return text.split(",")
