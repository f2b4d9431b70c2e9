#!/usr/bin/env python3
"""Tests the fuzzers: plants one fault at a time in a copy of the source, builds that, and expects a failure.

The faults are the rows of fuzz/faults.toml. The copy and its build stay in build/faults, so later runs are quick.

    tests/plant_faults.py
    tests/plant_faults.py --only alias --count 2000
"""

import argparse
import re
import shutil
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

from harness.compiler import PROJECT, TESTS, Outcome, Word, comma_list, matches, run

COPY = PROJECT / "build/faults"
LONG_ENOUGH = 3600


@dataclass(frozen=True)
class Fault:
    name: str
    file: str
    right: str
    wrong: str
    fuzzer: str = "run_fuzz.py"
    on: str = "host"
    focus: str = ""


def must_succeed(*command: Word) -> None:
    outcome = run(command, timeout=LONG_ENOUGH)
    if outcome.status != 0:
        raise SystemExit(outcome.out[-4000:] + outcome.err)


def update_copy() -> None:
    """Writes only the files that differ, which also undoes the last fault."""
    listing = run(["git", "-C", PROJECT, "ls-files", "-z", "--cached", "--others", "--exclude-standard"]).out
    names = {name for name in listing.split("\0") if (PROJECT / name).is_file()}
    for name in names:
        source, copy = PROJECT / name, COPY / name
        if not copy.exists() or copy.read_bytes() != source.read_bytes():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, copy)
    for path in COPY.rglob("*"):
        relative = path.relative_to(COPY)
        if path.is_file() and relative.parts[0] != "build" and str(relative) not in names:
            path.unlink()


def build_and_fuzz(fuzzer: str, on: str, focus: str, count: int) -> Outcome:
    must_succeed("cmake", "--build", COPY / "build", "--target", "qbecc")
    options = ["-j1", "--on", on, "--count", str(count), "--findings", "1", "--no-shrinking"]
    options += ["--focus", focus] if focus else []
    return run([sys.executable, TESTS / fuzzer, "--qbecc", COPY / "build/bin/qbecc", *options], timeout=LONG_ENOUGH)


def try_fault(fault: Fault, count: int) -> tuple[bool, str]:
    update_copy()
    path: Path = COPY / fault.file
    text = path.read_text() if path.exists() else ""
    if text.count(fault.right) != 1:
        return False, f"out of date: {fault.file} does not hold its text exactly once"
    path.write_text(text.replace(fault.right, fault.wrong))
    found = re.search(r"^FAIL (.*)", build_and_fuzz(fault.fuzzer, fault.on, fault.focus, count).out, re.M)
    return (True, f"caught by {found[1]}") if found else (False, f"MISSED by {count} seeds")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", type=comma_list, default=["*"], help="starts of the names of faults")
    parser.add_argument("--count", type=int, default=1000, help="the seeds that a fuzzer gets for each fault (1000)")
    options = parser.parse_args()
    rows = tomllib.loads((TESTS / "fuzz/faults.toml").read_text())["fault"]
    faults = [Fault(**row) for row in rows if matches(row["name"], options.only)]

    update_copy()
    launcher = ["-DCMAKE_CXX_COMPILER_LAUNCHER=ccache"] if shutil.which("ccache") else []
    must_succeed("cmake", "-S", COPY, "-B", COPY / "build", "-G", "Ninja", "-DQBECC_BUILD_TESTS=OFF", *launcher)
    for fuzzer, on, focus in sorted({(fault.fuzzer, fault.on, fault.focus) for fault in faults}):
        control = build_and_fuzz(fuzzer, on, focus, options.count)
        if control.status != 0:
            raise SystemExit(f"{fuzzer} does not pass on {on} even without a fault:\n{control.out}{control.err}")

    caught = 0
    for fault in faults:
        is_caught, verdict = try_fault(fault, options.count)
        caught += is_caught
        print(f"{fault.name}: {verdict}", flush=True)
    print(f"{caught} of {len(faults)} faults caught")
    return 0 if faults and caught == len(faults) else 1


if __name__ == "__main__":
    sys.exit(main())
