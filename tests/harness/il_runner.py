"""Checks IL file tests. The work is planned as independent jobs, each of which gives a list of results."""

import difflib
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from . import batch
from .compiler import INTERPRETER, Compiler, Outcome, Target, encode, matches
from .il_test import TRAP, IlTest, Pattern

TEXT = "text"  # the place of the checks that only read what qbecc prints: errors and patterns
BATCH_SIZE = 48
TIMEOUT_SECONDS = 60
INTERPRETER_FAULT = 70
WINDOWS_TRAP = 0x1D  # the low byte of STATUS_ILLEGAL_INSTRUCTION
END_OF_FUNCTION = r"^\s*(?:\.size|\.cfi_endproc|\.seh_endproc|\.def)\b|\Z"


@dataclass(frozen=True)
class Result:
    test: IlTest
    place: str
    failure: str | None = None
    skipped: str | None = None


Job = Callable[[], list[Result]]


def wrong_result(test: IlTest, outcome: Outcome) -> str | None:
    trapped = outcome.status in (INTERPRETER_FAULT, WINDOWS_TRAP) or outcome.status > 128 or -64 < outcome.status < 0
    if not (trapped if test.status == TRAP else outcome.status == int(test.status)):
        return f"wanted exit status {test.status}, got {outcome.summary()}"
    if outcome.out != test.stdout and (test.stdout or test.status != TRAP):
        lines = difflib.unified_diff(test.stdout.split("\n"), outcome.out.split("\n"), "wanted", "got", lineterm="")
        return "\n".join(["wrong output", *list(lines)[:20]])
    missing = [text for text in test.stderr if text not in outcome.err]
    return f"standard error lacks {missing[0]!r}: {outcome.summary()}" if missing else None


def wrong_error(test: IlTest, outcome: Outcome) -> str | None:
    position, _, message = (test.error or "").partition(" ")
    column = "" if ":" in position else r":\d+"
    wanted = rf"{re.escape(f'{test.path}:{position}')}{column}: error: .*{re.escape(message)}"
    if outcome.status == 1 and not outcome.out and re.match(wanted, outcome.err):
        return None
    return f"wanted the error {test.error}, got {outcome.summary()}"


def wrong_text(pattern: Pattern, text: str) -> str | None:
    if pattern.function:
        name = re.escape(pattern.function)
        body = {
            "il": rf"^[^#\n]*\bfunction\b[^(\n]*\${name}\([^\n]*\n(.*?)^}}",
            "asm": rf'^"?_?{name}"?:(.*?)(?:{END_OF_FUNCTION})',
            "wat": rf"^  \(func \${name} (.*?)^(?:  \(|\))",
        }
        found = re.search(body["wat" if text.startswith("(module") else pattern.stage], text, re.M | re.S)
        if not found:
            return f"{pattern.line}\nthe output has no such function"
        text = found[1]
    count = sum(1 for _ in pattern.regex.finditer(text))
    if count == pattern.count or (pattern.count is None and count > 0):
        return None
    return "\n".join([pattern.line, f"{count} matches in:", *text.strip("\n").splitlines()[:80]])


def failed_to_build(outcome: Outcome) -> str | None:
    return outcome.summary() if outcome.status != 0 else None


def lacks_runtime(test: IlTest, target: Target) -> bool:
    return "--runtime=tiny" in test.flags and "apple" in target.triple


class Runner:
    def __init__(self, qbecc: Compiler, levels: Sequence[str], batching: bool) -> None:
        self.qbecc = qbecc
        self.levels = levels
        self.batching = batching

    def plan(self, tests: Sequence[IlTest], wanted: Callable[[str], bool]) -> Iterator[Job]:
        if wanted(TEXT):
            yield from (partial(self.check_error, test) for test in tests if test.error)
            yield from (partial(self.check_patterns, test) for test in tests if test.patterns)
        if wanted(INTERPRETER):
            programs = [test for test in tests if test.is_program and not test.driver and not test.needs_libc]
            yield from (partial(self.interpret, test) for test in programs if test.is_for(INTERPRETER))
        for target in self.qbecc.targets:
            if wanted(target.triple):
                valid = [test for test in tests if not test.error and test.is_for(target.triple)]
                for level in self.levels:
                    yield from self.plan_builds([test for test in valid if level in test.levels], target, level)

    def plan_builds(self, tests: Sequence[IlTest], target: Target, level: str) -> Iterator[Job]:
        """On the host at -O2 every test is built exactly as it is written; elsewhere tests share programs."""
        batching = self.batching and target.links and (target, level) != (self.qbecc.host, "-O2")
        groups: dict[tuple[str, ...], list[IlTest]] = defaultdict(list)
        for test in tests:
            is_plain = test.is_program and not test.needs_libc and not lacks_runtime(test, target)
            if batching and is_plain and batch.can_share_a_program(test):
                groups[tuple(test.flags)].append(test)
            else:
                yield partial(self.build_alone, test, target, level)
        for group in groups.values():
            for start in range(0, len(group), BATCH_SIZE):
                yield partial(self.build_together, group[start:start + BATCH_SIZE], target, level)

    def check_error(self, test: IlTest) -> list[Result]:
        """Once without a target, or on each target if the test is for some only."""
        options = [[target.option] for target in self.qbecc.targets if test.only and test.is_for(target.triple)]
        if test.only and not options:
            return [Result(test, TEXT, skipped="no such target")]
        outcomes = [self.qbecc(test.path, "-S", "-o", "-", *option, *test.flags) for option in options or [[]]]
        return [Result(test, TEXT, wrong_error(test, outcome)) for outcome in outcomes]

    def check_patterns(self, test: IlTest) -> list[Result]:
        results = []
        groups: dict[tuple[str, Target], list[Pattern]] = defaultdict(list)
        for pattern in test.patterns:
            targets = [target for target in self.qbecc.targets if matches(target.triple, [pattern.target])]
            if not targets:
                results.append(Result(test, TEXT, f"{pattern.line}\nno such target"))
            for target in targets:
                groups[pattern.stage, target].append(pattern)
        for (stage, target), patterns in groups.items():
            option = "--emit-il" if stage == "il" else "-S"
            outcome = self.qbecc(test.path, option, "-O2", "--verify", target.option, "-o", "-", *test.flags)
            wrong = filter(None, (wrong_text(pattern, outcome.out) for pattern in patterns))
            results.append(Result(test, f"{stage} for {target.triple}", failed_to_build(outcome) or next(wrong, None)))
        return results

    def interpret(self, test: IlTest) -> list[Result]:
        """Interprets the test, and then the IL that the optimiser prints for it."""

        def check(path: Path) -> str | None:
            return wrong_result(test, self.qbecc(path, "--interpret", "--", *test.arguments, stdin=test.stdin))

        results = [Result(test, INTERPRETER, check(test.path))]
        if "-O2" in self.levels and "-O2" in test.levels and test.only != [INTERPRETER] and not test.stderr:
            with tempfile.TemporaryDirectory() as scratch:
                optimised = Path(scratch, test.path.name)
                outcome = self.qbecc(test.path, "--emit-il", "-O2", "--verify", "-o", optimised)
                results.append(Result(test, f"{INTERPRETER} -O2", failed_to_build(outcome) or check(optimised)))
        return results

    def build_alone(self, test: IlTest, target: Target, level: str) -> list[Result]:
        """Goes as far as the installed tools allow. A program that cannot run is skipped, unless it fails before."""
        place = f"{target.triple} {level}"
        runtime = [] if test.needs_libc or test.driver else target.portable_runtime
        command = [str(test.path), target.option, *runtime, level, "--verify", *test.flags]
        lack = None
        if not target.links:
            lack = "no assembler or linker"
        elif (test.needs_libc or "#include <std" in test.driver) and not target.has_libc:
            lack = "no C library"
        elif "#include <std" in test.driver and target.toolchain:
            lack = "no C headers"
        elif lacks_runtime(test, target):
            lack = "no tiny runtime"
        elif test.driver and not target.compiles_c:
            lack = "no C compiler"
        if lack or not test.is_program:
            failure = failed_to_build(self.qbecc(*command, "-S", "-o", "-"))
            return [Result(test, place, failure, lack if test.is_program else None)]
        with tempfile.TemporaryDirectory() as scratch:
            if test.driver:
                Path(scratch, "driver.c").write_bytes(encode(test.driver))
                command.append(f"{scratch}/driver.c")
            if not target.runs:
                failure = failed_to_build(self.qbecc(*command, "-o", f"{scratch}/program"))
                return [Result(test, place, failure, "linked, but no way to run")]
            outcome = self.qbecc(*command, "--exec", "--", *test.arguments, stdin=test.stdin, timeout=TIMEOUT_SECONDS)
        return [Result(test, place, wrong_result(test, outcome))]

    def build_together(self, tests: Sequence[IlTest], target: Target, level: str) -> list[Result]:
        """When the shared program fails, halves it until the tests at fault stand alone."""
        if len(tests) == 1:
            return self.build_alone(tests[0], target, level)
        place = f"{target.triple} {level}"
        failure = self.shared_failure(tests, target, level)
        if not failure:
            return [Result(test, place, skipped=None if target.runs else "linked, but no way to run") for test in tests]
        half = len(tests) // 2
        results = self.build_together(tests[:half], target, level) + self.build_together(tests[half:], target, level)
        if not any(result.failure for result in results):
            names = " ".join(test.path.stem for test in tests)
            results[0] = Result(tests[0], place, f"these pass apart, but fail as one program: {names}\n{failure}")
        return results

    def shared_failure(self, tests: Sequence[IlTest], target: Target, level: str) -> str | None:
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "tests.ssa").write_bytes(encode(batch.join(tests)))
            command = [f"{scratch}/tests.ssa", target.option, *target.portable_runtime, level, "--verify"]
            command += tests[0].flags
            if not target.runs:
                return failed_to_build(self.qbecc(*command, "-o", f"{scratch}/program"))
            outcome = self.qbecc(*command, "--exec", timeout=TIMEOUT_SECONDS)
        outcomes = batch.split(outcome)
        if outcome.status != 0 or len(outcomes) != len(tests):
            return outcome.summary()
        wrong = ((test, wrong_result(test, outcome)) for test, outcome in zip(tests, outcomes))
        return next((f"{test.path.stem}: {why}" for test, why in wrong if why), None)
