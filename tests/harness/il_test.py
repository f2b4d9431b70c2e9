"""The format of an IL file test: IL whose comments say what must come of it. docs/testing.md describes each line."""

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from .compiler import matches

LEVELS = ["-O0", "-O1", "-O2"]
TRAP = "trap"
PATTERN_TARGET = "x86_64-linux"  # when a pattern names none; fixed, so that a test means the same on every host

DIRECTIVE = re.compile(r"^[ \t]*# ((?:expect|il|asm)-[a-z]+(?: [^:\s]+){0,2}|[a-z-]+):(?: (.*?))?\r?$", re.M)
DEFINES_MAIN = re.compile(r"^[^#\n]*function\s[^(#]*\$main\s*\(", re.M)


class MalformedTest(Exception):
    pass


@dataclass(frozen=True)
class Pattern:
    """A regular expression that the optimised IL or the assembly must match a number of times."""

    line: str
    stage: str  # il or asm
    target: str
    function: str | None
    regex: re.Pattern[str]
    count: int | None  # None: at least once


@dataclass
class IlTest:
    path: Path
    text: str
    stdout: str = ""
    status: str = "0"
    stderr: list[str] = field(default_factory=list)
    error: str | None = None
    patterns: list[Pattern] = field(default_factory=list)
    driver: str = ""
    stdin: str = ""
    arguments: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    levels: list[str] = field(default_factory=LEVELS.copy)
    only: list[str] = field(default_factory=list)
    never: list[str] = field(default_factory=list)
    needs_libc: bool = False
    alone: bool = False
    states_result: bool = False

    @property
    def is_program(self) -> bool:
        return self.error is None and (self.states_result or bool(self.driver))

    def is_for(self, place: str) -> bool:
        return (not self.only or matches(place, self.only)) and not matches(place, self.never)


def parse_pattern(line: str, key: str, scope: list[str], value: str) -> Pattern:
    stage, _, verb = key.partition("-")
    count = 0 if verb == "lacks" else None
    if verb == "count":
        number, _, value = value.partition(" ")
        count = int(number)
    function = next((word[1:] for word in scope if word.startswith("$")), None)
    target = next((word for word in scope if not word.startswith("$")), PATTERN_TARGET)
    return Pattern(line, stage, target, function, re.compile(value, re.M), count)


def apply_directive(test: IlTest, line: str, head: str, value: str) -> None:
    key, *scope = head.split()
    match key:
        case "expect-stdout":
            test.stdout += value + "\n"
        case "expect-exit":
            test.status = value if value == TRAP else str(int(value))
        case "expect-stderr":
            test.stderr.append(value)
        case "expect-error":
            test.error = value
        case "il-has" | "il-lacks" | "il-count" | "asm-has" | "asm-lacks" | "asm-count":
            test.patterns.append(parse_pattern(line, key, scope, value))
        case "driver":
            test.driver += value + "\n"
        case "stdin":
            test.stdin += value + "\n"
        case "args":
            test.arguments += shlex.split(value)
        case "flags":
            test.flags += shlex.split(value)
        case "levels":
            test.levels = value.split()
        case "only":
            test.only += value.split()
        case "never":
            test.never += value.split()
        case "needs" if value == "libc":
            test.needs_libc = True
        case "alone":
            test.alone = True
        case _ if key == "needs" or key.startswith(("expect-", "il-", "asm-")):
            raise ValueError("no such expectation")
    test.states_result |= key in ("expect-stdout", "expect-exit", "expect-stderr")


def read_test(path: Path) -> IlTest:
    test = IlTest(path, path.read_bytes().decode(errors="surrogateescape"))
    for found in DIRECTIVE.finditer(test.text):
        try:
            apply_directive(test, found[0].strip(), found[1], found[2] or "")
        except (ValueError, re.error) as reason:
            raise MalformedTest(f"{found[0].strip()}: {reason}") from reason
    if not (test.is_program or test.error or test.patterns):
        raise MalformedTest("expects nothing")
    if not test.is_program and not test.error and DEFINES_MAIN.search(test.text):
        raise MalformedTest("has a main function but no expected output or exit status")
    return test
