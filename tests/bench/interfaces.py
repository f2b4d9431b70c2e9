"""The other ways to use qbecc: the interpreter, the library and CMake."""

import shutil
from collections.abc import Sequence

from harness.compiler import PROJECT, Target

from .compile_time import HELLO, method, times
from .measure import Command, Failure, measure, measure_with_output, must_run
from .programs import Program
from .report import Bench, Table, ratio
from .speed import build_ours

INTERPRETED_SCALE = 20  # large enough that memcheck's start-up hardly counts
MODULES = 2000
FILES = 500


def report_interpreter(bench: Bench, target: Target, programs: Sequence[Program]) -> None:
    scale = bench.scale or INTERPRETED_SCALE
    note = f"User CPU time of one run at scale {scale}, beside Valgrind's memcheck running the -O0 build."
    table = Table("Interpreter", note, ["program", "ms", "memcheck ms", "speed / memcheck"])
    for program in (program for program in programs if program.is_kernel):
        with bench.attempt(f"interpreting {program.name}"):
            executable = build_ours(bench, target, program, "-O0").executable
            cost, output = measure_with_output([bench.qbecc.path, "--interpret", program.il, "--", str(scale)])
            checker = ["valgrind", "--quiet"] if shutil.which("valgrind") else []
            native_cost, expected = measure_with_output([*checker, executable, str(scale)])
            if output != expected:
                raise Failure(f"the interpreter printed\n{output}and the -O0 build\n{expected}")
            memcheck = 1000 * native_cost.user if checker else None
            table.add(program.name, [1000 * cost.user, memcheck, ratio(memcheck, 1000 * cost.user)])
    table.add_means()


def cmake_steps(bench: Bench, language: str, files: int) -> tuple[Command, Command]:
    """The commands that configure and build a library of small files, in QBE IL or in C."""
    folder = bench.folder / f"cmake-{language}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    names = [f"file{number}.{'c' if language == 'C' else 'ssa'}" for number in range(files)]
    for number, name in enumerate(names):
        c = f'int puts(const char*);\nint f{number}(void) {{ return puts("hello, world") < 0; }}\n'
        (folder / name).write_text(c if language == "C" else HELLO.replace("$main", f"$f{number}"))
    project = f"cmake_minimum_required(VERSION 3.25)\nproject(many {language})\nadd_library(many {' '.join(names)})\n"
    (folder / "CMakeLists.txt").write_text(project)
    settings = [f"-DCMAKE_MODULE_PATH={PROJECT / 'cmake-modules'}", f"-DCMAKE_QBE_COMPILER={bench.qbecc.path}"]
    configure = ["cmake", "-G", "Ninja", "-DCMAKE_BUILD_TYPE=Release", *(settings if language == "QBE" else [])]
    return [*configure, "-S", folder, "-B", folder / "build"], ["cmake", "--build", folder / "build"]


def report_builds(bench: Bench) -> None:
    table = Table("Many small inputs", method(bench) + " CMake runs once.", ["job", "ms", "as C, ms"], name_width=32)
    with bench.attempt("the library"):
        tree = bench.qbecc.path.parent.parent
        must_run(["cmake", "--build", tree, "--target", "compile_many"])
        hello = bench.folder / "hello.ssa"
        hello.write_text(HELLO)
        (time,) = times(bench, [[[tree / "tests/compile_many", str(MODULES)]]], bench.runs, hello)
        table.add(f"library: {MODULES} modules", [time, None])
    with bench.attempt("CMake"):
        files = FILES * (bench.scale or 100) // 100
        projects = [cmake_steps(bench, language, files) for language in ("QBE", "C")]
        for step, verb in enumerate(("configure", "build")):
            table.add(f"CMake: {verb} {files} files", [bench.milliseconds(measure(steps[step])) for steps in projects])
