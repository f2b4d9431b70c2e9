#!/usr/bin/env python3
"""The differential fuzzer: random programs must print the same when compiled, with --verify, as when interpreted.

The place `interpreter` stands for the optimised IL, printed and interpreted: a failure there is the optimiser's.
A failing program is shrunk, and saved as an IL file test.

    tests/run_fuzz.py --count 1000
    tests/run_fuzz.py --count 20000 --on '*'
    tests/run_fuzz.py --seed 4711 --count 1 --on riscv64 -O2
"""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from fuzz.campaign import Finding, first_failing, fuzzer_command_line, levels_of, run_campaign, save, symptom_of
from fuzz.program import NESTING_STATEMENTS, generate, main_for
from fuzz.tree import shrink, tidy, without_dead_lines
from harness.compiler import INTERPRETER, Compiler, Outcome, matches

REFERENCE = "reference"
WRONG = "wrong output"


class Fuzzer:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.qbecc = Compiler(options.qbecc)
        levels = levels_of(options)
        interpreted = [level for level in levels if level != "-O0" and matches(INTERPRETER, options.on)]
        self.places = [f"{INTERPRETER} {level}" for level in interpreted]
        for target in self.qbecc.select(options.on) if options.on != [INTERPRETER] else []:
            if target.runs:
                self.places += [f"{target.triple} {level}" for level in levels]
            else:
                print(f"skipped {target.triple}: no way to run its programs")

    def run(self, place: str, text: str) -> Outcome:
        timeout = 5 + len(text) / 20_000 + 30 * ("windows" in place)  # Wine may have to start
        with tempfile.TemporaryDirectory() as scratch:
            source = Path(scratch, "fuzz.ssa")
            source.write_text(text)
            if place == REFERENCE:
                return self.qbecc(source, "--interpret", timeout=timeout)
            target, level = place.split()
            options = [level, "--verify", "-j1"]
            if target != INTERPRETER:
                return self.qbecc(source, f"--target={target}", *options, "--exec", timeout=timeout)
            printed = self.qbecc(source, *options, "--emit-il", "-o", "-", timeout=timeout)
        return self.run(REFERENCE, printed.out) if printed.status == 0 else printed

    def check(self, seeds: Sequence[int]) -> list[Finding]:
        """At most one finding for each place."""
        texts = {seed: generate(seed, self.options.focus).text() for seed in seeds}

        def run(place: str, seeds: Sequence[int]) -> Outcome:
            return self.run(place, "".join(texts[seed] for seed in seeds) + main_for(seeds))

        def crash(place: str, outcome: Outcome) -> Finding:
            return Finding(first_failing(seeds, lambda some: run(place, some).status != 0), place, symptom_of(outcome))

        reference = run(REFERENCE, seeds)
        if reference.status != 0 or len(reference.out.split()) != len(seeds):
            return [crash(REFERENCE, reference)]
        findings = []
        for place in self.places:
            outcome = run(place, seeds)
            if outcome.status != 0:
                findings.append(crash(place, outcome))
            elif outcome.out != reference.out:
                lines = zip(seeds, reference.out.split(), outcome.out.split())
                findings.append(Finding(next((s for s, want, got in lines if want != got), seeds[-1]), place, WRONG))
        return findings

    def symptom(self, place: str, text: str) -> str | None:
        """None also for a program that the interpreter finds fault with."""
        reference = self.run(REFERENCE, text)
        if reference.status != 0:
            return symptom_of(reference) if place == REFERENCE else None
        outcome = reference if place == REFERENCE else self.run(place, text)
        return symptom_of(outcome) if outcome.status != 0 else WRONG if outcome.out != reference.out else None

    def explain(self, finding: Finding) -> str:
        place, program, main = finding.place, generate(finding.seed, self.options.focus), main_for([finding.seed])
        symptom = self.symptom(place, program.text() + main)
        if symptom is None:
            return "It passes alone, so the fault needs the rest of its batch."

        def still_fails(text: str) -> bool:
            return self.symptom(place, text + main) == symptom

        text = program.text()
        if not self.options.no_shrink:
            shrink(program, still_fails)
            text = without_dead_lines(program.text(), still_fails)
        text = tidy(text + main)
        expected = f"# expect-stdout: {self.run(REFERENCE, text).out.strip()}"
        path = save(self.options, f"{finding.seed}-{place}", f"# {place}: {symptom}\n{expected}\n\n{text}")
        outcome = self.run(place, text)
        return f"{path}, {len(text.splitlines())} lines" + (f"\n{outcome.summary()}" if outcome.status != 0 else "")


def main() -> int:
    parser = fuzzer_command_line(__doc__, batch=50)
    parser.add_argument("--no-shrink", action="store_true", help="save a failing program as it is")
    parser.add_argument("--focus", choices=[maker.__name__ for _, maker in NESTING_STATEMENTS], metavar="STATEMENT",
                        help="make most statements of this kind, such as vector_loop")
    parser.add_argument("--print", action="store_true", help="only print the programs, as one module")
    options = parser.parse_args()
    if options.print:
        seeds = range(options.seed, options.seed + options.count)
        sys.stdout.write(tidy("".join(generate(seed, options.focus).text() for seed in seeds) + main_for(seeds)))
        return 0
    fuzzer = Fuzzer(options)
    return run_campaign(options, fuzzer.places, fuzzer.check, fuzzer.explain)


if __name__ == "__main__":
    sys.exit(main())
