#!/usr/bin/env python3
"""The ABI fuzzer: functions of random signatures are called from IL to C and from C to IL, with gcc and with clang.

A failing signature is shrunk, and saved as an IL file test with its C driver.

    tests/run_abi_fuzz.py --count 2000 --on '*'
    tests/run_abi_fuzz.py --seed 4711 --count 1 --on riscv64 --cc clang
"""

import argparse
import re
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from fuzz.campaign import Finding, first_failing, fuzzer_command_line, levels_of, run_campaign, save, symptom_of
from fuzz.signatures import DIRECTIONS, Signature, random_signature, sources
from harness.compiler import Compiler, Outcome, Target, comma_list, run
from harness.macos import with_stand_in

# Optimised code trusts the extension of its arguments, and keeps values in the registers that a callee must save.
C_FLAGS = ["-O1", "-w", "-Wno-psabi", "-ffreestanding", "-fno-strict-aliasing", "-fno-stack-protector"]
CRASH = re.compile("internal compiler error|error in backend|PLEASE submit a bug report")  # gcc's, and clang's two


def c_compilers(qbecc: Compiler, target: Target) -> dict[str, list[str]]:
    gcc = shutil.which("gcc" if target == qbecc.host else f"{target.tool_prefix}gcc")
    clang = shutil.which("clang-19") or shutil.which("clang")
    flags = C_FLAGS + ["-fPIE"] * ("linux" in target.triple) + ["-mno-lsx"] * target.triple.startswith("loongarch")
    found = {"gcc": [gcc, *flags]} if gcc else {}
    return found | ({"clang": [clang, f"--target={target.triple}", *flags]} if clang else {})


def complaint(line: str) -> str:
    _, direction, number = map(int, line.split())
    what = {-1: "saved registers or stack alignment", 0: "result"}.get(number, f"argument {number}")
    return f"{DIRECTIONS[direction]}: wrong {what}"


class Fuzzer:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.qbecc = Compiler(options.qbecc)
        self.levels = levels_of(options)
        self.places: dict[str, tuple[Target, list[str]]] = {}
        for target in (with_stand_in(self.qbecc, listed) for listed in self.qbecc.select(options.on)):
            compilers = {name: c for name, c in c_compilers(self.qbecc, target).items() if name in options.cc}
            if target.triple.startswith("wasm"):
                print(f"skipped {target.triple}: its pointers are not C's")
            elif not target.runs or not compilers:
                print(f"skipped {target.triple}: {'no C compiler' if target.runs else 'no way to run its programs'}")
            else:
                self.places |= {f"{target.triple} {name}": (target, command) for name, command in compilers.items()}

    def first_failure(self, place: str, signatures: Sequence[Signature]) -> tuple[str, Outcome] | None:
        """With the level at which it happens."""
        target, c_compiler = self.places[place]
        with tempfile.TemporaryDirectory() as scratch:
            il, c, compiled = (Path(scratch, name) for name in ("abi.ssa", "abi.c", "abi.o"))
            for path, text in zip((il, c), sources(signatures)):
                path.write_text(text)
            outcome = run([*c_compiler, "-c", c, "-o", compiled])
            if outcome.status != 0 and CRASH.search(outcome.err):
                return self.without_crashes(place, signatures)
            if outcome.status != 0:
                return "C compiler", outcome
            for level in self.levels:
                outcome = self.qbecc(il, compiled, target.option, level, "--verify", "-j1", "--exec", timeout=60)
                if outcome.status != 0 or outcome.out:
                    return level, outcome
        return None

    def without_crashes(self, place: str, signatures: Sequence[Signature]) -> tuple[str, Outcome] | None:
        """Skips the signatures that crash the C compiler, and tries the rest."""
        if len(signatures) == 1:
            print(f"skipped seed {signatures[0].seed} [{place}]: the C compiler crashes on it", flush=True)
            return None
        half = len(signatures) // 2
        return self.first_failure(place, signatures[:half]) or self.first_failure(place, signatures[half:])

    def check(self, seeds: Sequence[int]) -> list[Finding]:
        """At most one finding for each place."""
        findings = []
        for place in self.places:
            def failure(seeds: Sequence[int]) -> tuple[str, Outcome] | None:
                return self.first_failure(place, [random_signature(seed) for seed in seeds])

            if found := failure(seeds):
                level, outcome = found
                if outcome.status == 0:
                    line = outcome.out.splitlines()[0]
                    findings.append(Finding(int(line.split()[0]), place, f"{level}: {complaint(line)}"))
                else:
                    seed = first_failing(seeds, lambda some: failure(some) is not None)
                    findings.append(Finding(seed, place, f"{level}: {symptom_of(outcome)}"))
        return findings

    def explain(self, finding: Finding) -> str:
        signature = random_signature(finding.seed)
        while simpler := next((s for s in signature.simpler() if self.first_failure(finding.place, [s])), None):
            signature = simpler
        found = self.first_failure(finding.place, [signature])
        if not found:
            return "It passes alone, so the fault needs the rest of its batch."
        level, outcome = found
        what = outcome.summary() if outcome.status != 0 else complaint(outcome.out.splitlines()[0])
        il, c = sources([signature])
        driver = "".join(f"# driver: {line}\n" for line in c.splitlines())
        path = save(self.options, f"abi-{finding.seed}-{finding.place}", f"# {signature}\n{driver}\n{il}")
        return "\n".join([str(path), *(a.il_definition for a in signature.aggregates), f"{signature} {level}: {what}"])


def main() -> int:
    parser = fuzzer_command_line(__doc__, batch=50)
    parser.add_argument("--cc", type=comma_list, default=["gcc", "clang"], help="default: both, where installed")
    fuzzer = Fuzzer(parser.parse_args())
    return run_campaign(fuzzer.options, list(fuzzer.places), fuzzer.check, fuzzer.explain)


if __name__ == "__main__":
    sys.exit(main())
