#!/usr/bin/env python3
"""Measures qbecc beside gcc -O2 and QBE, and prints Markdown tables. A peer that is absent is left out.

Sections:
    speed      how fast and how large the generated code is (a default)
    compile    compile time and peak memory (a default)
    start-up   hello world through each interface (a default)
    growth     the cost of ten times the input, in many shapes
    interpret  the interpreter beside Valgrind's memcheck
    many       many small inputs, through the library and through CMake
    shapes     untimed: checks what those shapes compute

    ./dev bench --chart docs/performance.svg
    ./dev bench speed --only vm,lz --quick
    ./dev bench speed --on riscv64,wasm32
    ./dev bench growth --only diamonds --scale 20
"""

import argparse
import os
import shlex
import shutil
import sys
from pathlib import Path

from bench import chart
from bench.compile_time import report_compile_time, report_start_up
from bench.growth import check_shapes, report_growth
from bench.interfaces import report_builds, report_interpreter
from bench.programs import kernels, real_programs
from bench.report import Bench
from bench.shapes import SHAPES
from bench.speed import report_speed
from harness.compiler import SKIPPED, Compiler, comma_list, command_line, matches

SECTIONS = ["speed", "compile", "start-up", "growth", "interpret", "many", "shapes"]


def parse_options() -> argparse.Namespace:
    parser = command_line(__doc__, jobs=False)
    add, environment = parser.add_argument, os.environ.get
    add("sections", nargs="*", default=SECTIONS[:3], metavar="SECTION")
    add("--only", type=comma_list, default=["*"], help="starts of names of programs and shapes, or `kernels`")
    add("--on", type=comma_list, default=["host"], help="host (the default), or starts of triples; `*` for all")
    add("--flags", type=shlex.split, default=[], help="further options for qbecc, as in --flags=-O1")
    add("--peers", type=comma_list, help="some of gcc,clang,qbe, or none")
    add("--scale", type=int, help="the size of the kernels' work and of the shapes, in percent")
    add("--runs", type=int, default=3, help="how many runs to take the best of (3)")
    add("--quick", action="store_true", help="one run, and the peers' times from an earlier run if there was one")
    add("--clock", choices=["wall", "cpu"], default="wall", help="for compile times; use cpu on a busy machine")
    add("--chart", type=Path, metavar="FILE.svg", help="draw the host's speed and compile sections")
    add("--qbe", default=environment("QBE", "qbe"), help="default: $QBE, or qbe on PATH")
    add("--corpus", type=Path, default=environment("QBECC_CORPUS"), help="real programs; default: $QBECC_CORPUS")
    add("--folder", type=Path, help="for what qbecc builds; default: bench/ in its build tree")
    add("--cache", type=Path, default=environment("QBECC_BENCH_CACHE"),
        help="for what the peers build; default: $QBECC_BENCH_CACHE, or peers/ in that folder")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no section named {unknown.pop()}")
    if options.runs < 1 or (options.scale is not None and options.scale < 1):
        parser.error("--runs and --scale must be at least 1")
    return options


def main() -> int:
    options = parse_options()
    qbecc = Compiler(options.qbecc)
    folder = options.folder or qbecc.path.parent.parent / "bench"
    folder.mkdir(parents=True, exist_ok=True)
    qbe = shutil.which(options.qbe) if options.peers is None or "qbe" in options.peers else None
    bench = Bench(qbecc, options.flags, qbe, options.peers, options.scale, 1 if options.quick else options.runs,
                  options.clock, options.quick, folder, options.cache or folder / "peers")

    programs = [
        program
        for program in (real_programs(options.corpus) if options.corpus else []) + kernels()
        if matches(program.name, options.only) or (program.is_kernel and "kernels" in options.only)
    ]
    shapes = [name for name in SHAPES if matches(name, options.only)]
    if not programs and not shapes:
        raise SystemExit(f"no program or shape matches {','.join(options.only)}")

    panels = []
    measured = False
    for target in qbecc.select(options.on):
        for section in options.sections:
            if section in ("speed", "interpret", "shapes") and not target.runs:
                print(f"\nskipped {section} on {target.triple}: no way to run its programs")
                continue
            measured = True
            drawn = []
            match section:
                case "speed":
                    drawn = chart.speed_panel(report_speed(bench, target, programs))
                case "compile":
                    drawn = chart.compile_panel(report_compile_time(bench, target, programs))
                case "start-up":
                    report_start_up(bench, target)
                case "growth":
                    report_growth(bench, target, shapes)
                case "interpret" if target == qbecc.host:
                    report_interpreter(bench, target, programs)
                case "many" if target == qbecc.host:
                    report_builds(bench)
                case "shapes":
                    check_shapes(bench, target, shapes)
            panels += drawn if target == qbecc.host else []

    if options.chart:
        if not panels:
            raise SystemExit("nothing to chart: that needs the speed section and gcc, or the compile section and QBE")
        chart.draw(panels, options.chart)
    if bench.failures:
        print(f"\nfailed: {', '.join(bench.failures)}", file=sys.stderr)
    return 1 if bench.failures else 0 if measured else SKIPPED


if __name__ == "__main__":
    sys.exit(main())
