#!/usr/bin/env python3
"""What debuggers, profilers and C++ exceptions need of generated code, checked with the real ones."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.compiler import TESTS
from harness.workshop import (NATIVE, Check, Failed, Skipped, Workshop, expect_equal, installed, output_of,
                              run_checks)

FILES = TESTS / "debugging"
FRAMES = FILES / "frames.ssa"
LEVELS = "-O0", "-O2"
CALLERS = ["leave", "crowded", "late", "variadic", "dynamic", "large", "descend", "main"]
FEWEST_STEPS = 150

SAVED_REGISTERS = {
    "x86_64": "rbx rbp r12 r13 r14 r15".split(),
    "aarch64": [f"x{number}" for number in range(19, 30)] + [f"v{number}.d.u[0]" for number in range(8, 16)],
    "riscv64": ["fp", *(f"s{number}" for number in range(1, 12)), *(f"fs{number}.double" for number in range(12))],
    "loongarch64": [f"r{number}" for number in range(22, 32)],
}

AROUND_FRAMES = """
export function $bottom() {
@start
    ret
}

export function w $main() {
@start
    call $descend()
    ret 0
}
"""

SQUARES = """\
function w $square(w %x) {
@start
    %y =w mul %x, %x
    storew %y, $result
    ret %y
}
export data $result = { w 0 }
export function w $main(w %count) {
@start
    %side =w add %count, 2
    %area =w call $square(w %side)
    call $putchar(w %area)
    %status =w sub %area, 9
    ret %status
}
"""

SQUARES_FROM_SOURCE = """\
dbgfile "the library.toy"
function w $square(w %x) {
@start
    dbgloc 100
    %y =w mul %x, %x
    dbgloc 101, 5
    storew %y, $result
    ret %y
}
export data $result = { w 0 }
dbgfile "program.toy"
section ".text.startup" export function w $main(w %count) {
@start
    dbgloc 20
    %side =w add %count, 2
    %area =w call $square(w %side)
    dbgloc 21
    call $putchar(w %area)
    dbgloc 22
    %status =w sub %area, 9
    ret %status
}
"""


@contextmanager
def stopped_in_emulator(work: Workshop, program: Path) -> Iterator[Path]:
    """Gives the socket on which qemu's stub waits."""
    socket = work.folder / "stub"
    socket.unlink(missing_ok=True)
    emulator = installed(f"qemu-{work.target.triple.split('-')[0]}")
    # With SVE, gdb takes the vector registers for parts of others, and does not unwind them.
    processor = ["-cpu", "cortex-a57"] if work.target.triple.startswith("aarch64") else []
    nowhere = subprocess.DEVNULL
    with subprocess.Popen([emulator, *processor, "-g", socket, program], stdout=nowhere, stderr=nowhere) as stub:
        try:
            while not socket.exists():
                if stub.poll() is not None:
                    raise Failed(f"{emulator} ended with status {stub.returncode}")
                time.sleep(0.01)
            yield socket
        finally:
            stub.kill()


def debug(work: Workshop, first_stop: str, script: str, *build: str | Path) -> str:
    """Builds a program, runs it under gdb as far as a breakpoint, and gives what the script then prints."""
    program = work.folder / "program"
    work("--runtime=tiny", *build, "-o", program)

    def session(debugger: str, *start: str) -> str:
        commands = work.write("commands", "\n".join([f"tbreak {first_stop}", *start, "echo BEGIN\\n", script, "kill"]))
        settings = "-nx", "-batch", "-iex", "set debuginfod enabled off", "-iex", "set startup-with-shell off"
        return output_of(debugger, *settings, "-x", commands, program).partition("BEGIN\n")[2]

    if work.target == work.qbecc.host:
        return session("gdb", "run")
    with stopped_in_emulator(work, program) as socket:
        try:
            return session("gdb-multiarch", f"target remote {socket}", "continue")
        except Failed as failure:
            if "Could not load XML target description" in str(failure):
                raise Skipped("this gdb cannot read this qemu's description of the processor") from None
            raise


def frames_in(backtraces: str) -> list[str]:
    """Each as `FUNCTION` or `FUNCTION FILE:LINE`."""
    found = re.findall(r"^#\d+ +(?:0x\w+ in )?(\S+) \(\)(?: at (?:.*/)?(.*))?$", backtraces, re.M)
    return [" ".join(frame).strip() for frame in found]


def steps_in_il(work: Workshop) -> None:
    source = work.write("squares.ssa", SQUARES)
    script = "bt\nstep\nstep\nbt\nnext\nbt\nfinish\nadvance squares.ssa:13\nbt"
    for assembler in work.assemblers():
        session = debug(work, "squares.ssa:10", script, source, "-g", "-O0", *assembler)
        expect_equal("stops", frames_in(session), [
            "main squares.ssa:10", "square squares.ssa:3", "main squares.ssa:11", "square squares.ssa:4",
            "main squares.ssa:11", "main squares.ssa:13"])
        expect_equal("the result", re.findall(r"Value returned is \$1 = (.*)", session), ["9"])
        expect_equal("the source is shown", "4\t    storew %y, $result" in session, True)


def lines_after_inlining(work: Workshop) -> None:
    source = work.write("squares.ssa", SQUARES)
    for assembler in work.assemblers():
        session = debug(work, "square", "bt\nnext\nbt\nnext\nbt", source, "-g", "-O2", *assembler)
        expect_equal("stops", frames_in(session), [
            "square squares.ssa:3", "main squares.ssa:11", "square squares.ssa:4", "main squares.ssa:11",
            "main squares.ssa:12"])


def inlined_calls_nest(work: Workshop) -> None:
    """Past a depth, the innermost are shown as part of the one around them."""
    for count in 3, 40:
        text = "export data $cell = { w 0 }\n"
        text += "function $wrap0(w %x) {\n@start\nstorew %x, $cell\ncall $exit(w 0)\nret\n}\n"
        text += "".join(f"function $wrap{n + 1}(w %x) {{\n@start\ncall $wrap{n}(w %x)\nret\n}}\n" for n in range(count))
        text += f"export function w $main(w %x) {{\n@start\ncall $wrap{count}(w %x)\nret 0\n}}\n"
        frames = frames_in(debug(work, "nest.ssa:5", "bt", work.write("nest.ssa", text), "-g"))
        callers = [f"wrap{n} nest.ssa:{5 * n + 5}" for n in range(max(1, count - 22), count + 1)]
        innermost = f"wrap{max(0, count - 23)} nest.ssa:5"
        expect_equal("frames", frames, [innermost, *callers, f"main nest.ssa:{5 * count + 10}"])


def lines_of_the_front_end(work: Workshop) -> None:
    source = work.write("squares.ssa", SQUARES_FROM_SOURCE)
    script = "bt\ntbreak program.toy:21\ncontinue\nbt\nnext\nbt"
    inner = ["square the library.toy:101", "main program.toy:20"]
    for level in LEVELS:
        session = debug(work, "'the library.toy':101", script, source, "-g", level)
        expect_equal(level, frames_in(session), [*inner, "main program.toy:21", "main program.toy:22"])


def unwinds_from_every_instruction(work: Workshop) -> None:
    """Without -g. However deep the program is, main's frame must show the same registers."""
    registers = ["pc", "sp", *SAVED_REGISTERS[work.target.triple.split("-")[0]]]
    script = f"""
        frame 1
        set $end = $pc
        frame 0
        while $pc != $end
            frame function main
            printf "in main: {'%lx ' * len(registers)}\\n", {', '.join(f'${name}' for name in registers)}
            stepi
        end"""
    around = work.write("around.ssa", AROUND_FRAMES)
    for options in ["-O0"], ["-O2"], ["-O2", "-fno-omit-frame-pointer"]:
        views = re.findall(r"^in main: .*", debug(work, "*descend", script, FRAMES, around, *options), re.M)
        wrong = [f"step {step}: {view}" for step, view in enumerate(views) if view != views[0]]
        if wrong or len(views) < FEWEST_STEPS:
            raise Failed("\n".join([f"{options}, {len(views)} steps", *views[:1], *wrong[:5]]))


def backtrace_names_functions(work: Workshop) -> None:
    session = debug(work, "*bottom", "bt", FRAMES, work.write("around.ssa", AROUND_FRAMES), "-O2")
    expect_equal("frames", frames_in(session), ["bottom", *CALLERS])


def windows_unwinds_from_every_instruction(work: Workshop) -> None:
    steps = work.folder / "steps.o"
    work("-O1", "-c", FILES / "windows_steps.c", "-o", steps)
    for options in ["-O0"], ["-O2", "-fno-omit-frame-pointer"], *(["-O2", *option] for option in work.assemblers()):
        work.expect("", FRAMES, steps, *options, "--exec")


def exceptions_pass_through(work: Workshop) -> None:
    compiler = "g++" if work.target == work.qbecc.host else f"{work.target.tool_prefix}g++"
    catcher, frames, program = (work.folder / name for name in ("catcher.o", "frames.o", "program.exe"))
    output_of(compiler, "-O2", "-c", FILES / "exceptions.cpp", "-o", catcher)
    for level in LEVELS:
        work(level, "-c", FRAMES, "-o", frames)
        output_of(compiler, "-static", catcher, frames, "-o", program)
        work.expect("", "--launch", "--", program)


def frame_pointers_form_a_chain(work: Workshop) -> None:
    walker = work.folder / "walker.o"
    work("-O0", "-c", FILES / "frame_pointers.c", "-o", walker)
    for level, tail in ("-O0", 1), ("-O2", 0):
        count = len(CALLERS) - 1 + tail
        work.expect(str(count), FRAMES, walker, level, "-fno-omit-frame-pointer", "--runtime=tiny", "--exec")


def symbols_have_types_and_sizes(work: Workshop) -> None:
    data = "data $private = { b 1 2 3 }\nexport thread data $each = { l $private, z 4 }\ncommon data $all = { z 24 }\n"
    work("-O0", "-c", work.write("symbols.ssa", SQUARES + data), "-o", work.folder / "symbols.o")
    table = output_of("llvm-readelf", "--symbols", work.folder / "symbols.o")
    rows = re.findall(r"^ *\d+: (\w+) +(\d+) (\w+) +(\w+) +\w+ +\w+ (\w+)$", table, re.M)
    symbols = {name: (kind, binding, int(size)) for _, size, kind, binding, name in rows}
    start = {name: int(value, 16) for value, *_, name in rows}
    expect_equal("data", [symbols[name] for name in ("result", "private", "each", "all")],
                 [("OBJECT", "GLOBAL", 4), ("OBJECT", "LOCAL", 3), ("TLS", "GLOBAL", 12), ("OBJECT", "GLOBAL", 24)])
    expect_equal("functions", [symbols["square"][:2], symbols["main"][:2]], [("FUNC", "LOCAL"), ("FUNC", "GLOBAL")])
    padding = start["main"] - start["square"] - symbols["square"][2]
    expect_equal("square has a size, and ends where main starts", symbols["square"][2] > 0 and 0 <= padding < 32, True)


def debug_information_is_sound(work: Workshop) -> None:
    """It also covers the targets that gdb cannot run here."""
    source, built = work.write("squares.ssa", SQUARES_FROM_SOURCE), work.folder / "squares.o"
    for assembler in work.assemblers():
        work("-g", "-O0", "-c", source, *assembler, "-o", built)
        output_of("llvm-dwarfdump", "--verify", built)
        entry = output_of("llvm-dwarfdump", "--name=square", "--show-parents", built)
        for text in "the library.toy", "(100)", '"word"', f'"{os.getcwd()}"':
            expect_equal(f"{text} is in {entry}", text in entry, True)
        work("-g", "-O2", "-c", TESTS / "bench/kernels/json/json.ssa", *assembler, "-o", built)
        output_of("llvm-dwarfdump", "--verify", built)
        expect_equal("calls are inlined", "DW_TAG_inlined_subroutine" in output_of("llvm-dwarfdump", built), True)


def debug_information_leaves_code_alone(work: Workshop) -> None:
    def code(*options: str | Path) -> list[str]:
        work("-c", *options, "-o", work.folder / "code.o")
        listing = output_of("llvm-objdump", "--disassemble", work.folder / "code.o")
        return re.findall(r"^ *\w+: ((?:\w+ )+)", listing, re.M)

    sources = work.write("squares.ssa", SQUARES_FROM_SOURCE), TESTS / "bench/kernels/vm/vm.ssa"
    for source in sources:
        plain = code(source)
        expect_equal(f"the code of {source.name} is the same", len(plain) > 5 and code(source, "-g") == plain, True)


CHECKS: dict[Check, list[str]] = {
    steps_in_il: ["*-linux"],
    lines_after_inlining: ["*-linux"],
    inlined_calls_nest: ["*-linux"],
    lines_of_the_front_end: ["*-linux"],
    unwinds_from_every_instruction: ["*-linux"],
    backtrace_names_functions: ["*-linux"],
    windows_unwinds_from_every_instruction: ["*-windows"],
    exceptions_pass_through: ["*-linux", "*-windows"],
    frame_pointers_form_a_chain: ["*-linux", "*-windows"],
    symbols_have_types_and_sizes: ["*-linux"],
    debug_information_is_sound: NATIVE,
    debug_information_leaves_code_alone: NATIVE,
}

if __name__ == "__main__":
    sys.exit(run_checks(__doc__, CHECKS))
