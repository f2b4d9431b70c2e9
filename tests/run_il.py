#!/usr/bin/env python3
"""Runs IL file tests: at every level, on every target and in the interpreter, unless told otherwise.

    tests/run_il.py                                 all of tests/il
    tests/run_il.py programs --on host,text         one area, natively, with its errors and patterns
    tests/run_il.py my-test.ssa --on riscv64 -O2    one file
"""

import os
import sys
import textwrap
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.compiler import SKIPPED, TESTS, Compiler, comma_list, command_line, matches
from harness.il_runner import Result, Runner
from harness.il_test import LEVELS, IlTest, MalformedTest, read_test
from harness.macos import with_stand_in


def find_files(name: str) -> list[Path]:
    for path in TESTS / "il" / name, TESTS / "il" / f"{name}.ssa", Path(name):
        files = [path] if path.is_file() else sorted(path.rglob("*.ssa"))
        if files:
            return files
    raise SystemExit(f"no tests in {name}")


def report(results: Iterable[Result], malformed: int) -> int:
    """Prints each failure, in full only the first time that a test fails that way, and gives the exit status."""
    passed, failed = 0, malformed
    skipped: Counter[str] = Counter()
    seen = set()
    for result in results:
        if result.failure:
            failed += 1
            print(f"FAIL {os.path.relpath(result.test.path)} [{result.place}]", flush=True)
            if (result.test.path, result.failure) not in seen:
                seen.add((result.test.path, result.failure))
                print(textwrap.indent(result.failure, "    ").encode(errors="replace").decode(), flush=True)
        elif result.skipped:
            skipped[f"{result.place.split()[0]}: {result.skipped}"] += 1
        else:
            passed += 1
    for reason, count in skipped.items():
        print(f"skipped {count} on {reason}")
    print(f"{passed} passed, {failed} failed, {skipped.total()} skipped")
    return 1 if failed else 0 if passed else SKIPPED


def main() -> int:
    parser = command_line(__doc__)
    parser.add_argument("names", nargs="*", default=[str(TESTS / "il")], help="files, folders, AREA or AREA/NAME")
    parser.add_argument("--on", type=comma_list, default=["*"], help="text, interpreter, host, or starts of triples")
    parser.add_argument("-O", dest="levels", action="append", choices="012", help="only this level; may repeat")
    parser.add_argument("--alone", action="store_true", help="never join tests into one program")
    options = parser.parse_args()

    files = [file for name in options.names for file in find_files(name)]
    tests: list[IlTest] = []
    for file in files:
        try:
            tests.append(read_test(file))
        except MalformedTest as reason:
            print(f"FAIL {os.path.relpath(file)}: {reason}")

    qbecc = Compiler(options.qbecc)
    places = [qbecc.host.triple if place == "host" and qbecc.host else place for place in options.on]
    qbecc.targets = [with_stand_in(qbecc, t) if matches(t.triple, places) else t for t in qbecc.targets]
    levels = [f"-O{level}" for level in options.levels] if options.levels else LEVELS
    jobs = list(Runner(qbecc, levels, not options.alone).plan(tests, lambda place: matches(place, places)))
    with ThreadPoolExecutor(options.jobs) as pool:
        pending = [pool.submit(job) for job in jobs]
        results = (result for future in pending for result in future.result())
        status = report(results, len(files) - len(tests))
    # Checks that need no tools do not make up for a target that cannot run its programs.
    chosen = [target for target in qbecc.targets if target.triple in places]
    return SKIPPED if status == 0 and len(chosen) == len(places) and not any(t.runs for t in chosen) else status


if __name__ == "__main__":
    sys.exit(main())
