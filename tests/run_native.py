#!/usr/bin/env python3
"""What one IL file cannot test on the Linux targets: very long branches, shared libraries and the size of a program."""

import sys

from harness.compiler import PROJECT
from harness.workshop import Check, Failed, Skipped, Workshop, run_checks

LARGEST_HELLO = 8 << 10
LONGEST_BRANCH = 1 << 20  # in bytes; no processor's conditional branch goes further


def long_loop(stores: int) -> str:
    """Each kind of branch can leave out a long run of stores, and the loop around them all is as long.

    Of the turns from 0 to 7, only the first reaches the stores.
    """
    tests = ["and %turn, 1", "ceqw %turn, 2", "cgtd %real, d_5.5", "cuod %real, %real", "copy %turn"]
    lines = ['data $format = { b "%d %d %ld\\n", b 0 }', "export data $cell = { l 0 }", "export data $turns = { w 8 }"]
    lines += ["export function w $main() {", "@start", "%turn =w copy 0", "%ran =w copy 0"]
    lines += ["@loop", "%real =d swtof %turn"]
    for number, test in enumerate(tests):
        lines += [f"%leaves =w {test}", f"jnz %leaves, @skip{number}, @on{number}"]
        lines += [f"@skip{number}", "storew %turn, $turns" if number == 3 else "", "jmp @next", f"@on{number}"]
    lines += (f"storel {0x12345001 + 2 * number}, $cell" for number in range(stores))
    lines += ["%ran =w add %ran, 1", "@next", "%turn =w add %turn, 1", "%turns =w loadw $turns"]
    lines += ["%more =w csltw %turn, %turns", "jnz %more, @loop, @end", "@end", "%last =l loadl $cell"]
    lines += ["call $printf(l $format, ..., w %turn, w %ran, l %last)", "ret 0", "}"]
    return "\n".join(lines)


def far_branches(work: Workshop) -> None:
    program = work.folder / "far"
    for stores in 500, 12_000, 140_000:
        work("--runtime=tiny", work.write("far.ssa", long_loop(stores)), "-o", program)
        work.expect(f"8 1 {0x12345001 + 2 * (stores - 1)}\n", "--launch", "--", program)
    if program.stat().st_size < LONGEST_BRANCH:
        raise Failed("the longest loop is too short to need a far branch")


LIBRARY = """
export data $shared = { w 1 }
data $private = { w 20 }
export thread data $shared_local = { w 300 }
thread data $private_local = align 64 { w 0, w 4000 }

export function w $replaced() {
@start
    ret 0
}

export function w $sum(d %kept) {
@start
    %a =w loadw $shared
    %b =w loadw $private
    %c =w loadw thread $shared_local
    %second =l add thread $private_local, 4
    %d =w loadw %second
    %e =w loadw extern thread $program_local
    %f =w call $replaced()
    %g =w dtosi %kept
    %sum =w add %a, %b
    %sum =w add %sum, %c
    %sum =w add %sum, %d
    %sum =w add %sum, %e
    %sum =w add %sum, %f
    %sum =w add %sum, %g
    ret %sum
}
"""
PROGRAM = """
export thread data $program_local = { w 50000 }
data $format = { b "%d\\n", b 0 }

export function w $main() {
@start
    storew 2, $shared
    storew 600, extern thread $shared_local
    %sum =w call $sum(d d_7e6)
    call $printf(l $format, ..., w %sum)
    ret 0
}
"""
REPLACEMENT = "export function w $replaced() {\n@start\n    ret 800000\n}\n"


def position_independent_code(work: Workshop) -> None:
    """It also goes into a static program, where not every linker removes the calls that find thread-local data."""
    library, program = work.write("library.ssa", LIBRARY), work.write("program.ssa", PROGRAM)
    work("-fPIC", "-c", library, "-o", work.folder / "library.o")
    work("-shared", "--runtime=none", work.folder / "library.o", "-o", work.folder / "library.so")
    work.expect("7054622\n", "--runtime=tiny", program, work.folder / "library.o", "--exec")


def shared_library(work: Workshop) -> None:
    if not work.target.has_libc:
        raise Skipped("no C library, and so no dynamic loader")
    library = work.folder / "libsum.so"
    work("-fPIC", "-shared", work.write("library.ssa", LIBRARY), "-o", library)
    for kind in "-pie", "-no-pie":
        work.expect("7854622\n", kind, work.write("program.ssa", PROGRAM + REPLACEMENT), library, "--exec")


def small_hello(work: Workshop) -> None:
    program = work.folder / "hello"
    work("--runtime=tiny", PROJECT / "samples/hello/main.ssa", "-o", program)
    if (size := program.stat().st_size) > LARGEST_HELLO:
        raise Failed(f"it takes {size} bytes")


CHECKS: list[Check] = [far_branches, position_independent_code, shared_library, small_hello]


if __name__ == "__main__":
    sys.exit(run_checks(__doc__, {check: ["*-linux"] for check in CHECKS}))
