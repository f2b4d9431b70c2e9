"""Whether cost is linear: each shape at its size and at a tenth of it."""

from collections.abc import Sequence
from pathlib import Path

from harness.compiler import Target

from .measure import Failure, measure_with_memory, measure_with_output
from .programs import FULL_SCALE
from .report import Bench, Figure, Table, ratio
from .shapes import SHAPES

LEVELS = ["-O0", "-O2"]
CPU_LIMIT_SECONDS = 30
LONG_RUN_SECONDS = 1  # steady enough to measure once


def write_shape(bench: Bench, name: str, divisor: int = 1) -> tuple[Path, int]:
    """The files stay, for a profiler to use."""
    size = SHAPES[name].size * (bench.scale or FULL_SCALE) // FULL_SCALE // divisor
    path = bench.folder / "shapes" / f"{name}-{size}.ssa"
    path.parent.mkdir(exist_ok=True)
    SHAPES[name].write(path, size)
    return path, size


def cost_of(bench: Bench, target: Target, level: str, path: Path) -> tuple[float, Figure]:
    command = bench.ours(target, level, "-j1", "-S", path, "-o", "-")
    cost, memory = measure_with_memory(command, CPU_LIMIT_SECONDS)
    for _ in range(bench.runs - 1 if cost.cpu < LONG_RUN_SECONDS else 0):
        cost = cost.best(measure_with_memory(command)[0])
    return cost.cpu * 1000, memory


def report_growth(bench: Bench, target: Target, names: Sequence[str]) -> None:
    note = "CPU time and peak memory of `-S -j1`, and each as a multiple of that for a tenth of the size."
    columns = [f"{level} {what}" for level in LEVELS for what in ("ms", "time x", "MB", "memory x")]
    table = Table(f"Growth: {target.triple}", note, ["shape", "   size", *columns], name_width=18)
    for name in names:
        with bench.attempt(f"{name} on {target.triple}"):
            (small, _), (large, size) = write_shape(bench, name, 10), write_shape(bench, name)
            figures: list[Figure] = [size]
            for level in LEVELS:
                small_time, small_memory = cost_of(bench, target, level, small)
                time, memory = cost_of(bench, target, level, large)
                figures += [time, ratio(time, small_time), memory, ratio(memory, small_memory)]
            table.add(name, figures)


def check_shapes(bench: Bench, target: Target, names: Sequence[str]) -> None:
    """Untimed: each shape passes the checkers and prints what the interpreter does."""
    for name in names:
        with bench.attempt(f"{name} on {target.triple}"):
            # The checker of register allocation goes round a nest of loops once for each level.
            path, _ = write_shape(bench, name, 10 if name == "nested_loops" else 1)
            _, expected = measure_with_output([bench.qbecc.path, "--interpret", path])
            for level in LEVELS:
                _, output = measure_with_output(bench.ours(target, level, "--verify", path, "--exec"))
                if output != expected:
                    raise Failure(f"{level} printed {output.strip()}, the interpreter {expected.strip()}")
            print(f"{name} is right on {target.triple}", flush=True)
