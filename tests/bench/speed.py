"""How fast the generated code runs, and how large it is. Every run's output is checked."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.compiler import Target, Word

from .measure import Failure, measure_with_output, must_run, text_size
from .peers import Build, Peer, build_with, find_peers, link_flags
from .programs import FULL_SCALE, Program
from .report import Bench, Figure, Table, ratio

EMULATED_SCALE = 20


@dataclass
class Entrant:
    name: str
    command: list[Word]
    record: Path | None = None  # where a peer's last time and output are kept
    seconds: float = float("inf")
    output: str = ""


def launcher(bench: Bench, target: Target) -> list[Word]:
    architecture = target.triple.partition("-")[0]
    if target == bench.qbecc.host:
        return []
    if architecture == "wasm32":
        return ["node", "--no-warnings", "--no-liftoff", Path(__file__).with_name("run_wasi.mjs")]
    return ["env", "WINEDEBUG=-all", "wine"] if "windows" in target.triple else [f"qemu-{architecture}"]


def build_ours(bench: Bench, target: Target, program: Program, *level: str) -> Build:
    """The files stay, for a profiler to use."""
    folder = bench.folder / target.triple
    folder.mkdir(parents=True, exist_ok=True)
    name = "".join([program.name, *level])
    build = Build(folder / f"{name}.o", folder / (f"{name}.exe" if "windows" in target.triple else name))
    libraries = [*program.link_flags, *link_flags(bench, target), *target.portable_runtime]
    must_run(bench.ours(target, *level, "-c", program.il, "-o", build.object))
    must_run(bench.ours(target, build.object, *libraries, "-o", build.executable))
    return build


def time_entrants(bench: Bench, entrants: Sequence[Entrant]) -> None:
    fresh = []
    for entrant in entrants:
        if bench.reuse_times and entrant.record and entrant.record.exists():
            entrant.seconds, entrant.output = json.loads(entrant.record.read_text())
        else:
            fresh.append(entrant)
    for _ in range(bench.runs):
        for entrant in fresh:
            cost, output = measure_with_output(entrant.command)
            if entrant.output and output != entrant.output:
                raise Failure(f"the output of {entrant.name}'s code changes from run to run")
            entrant.seconds, entrant.output = min(entrant.seconds, cost.user), output
    for entrant in fresh:
        if entrant.record:
            entrant.record.write_text(json.dumps([entrant.seconds, entrant.output]))


def measure_program(bench: Bench, target: Target, peers: Sequence[Peer], program: Program, scale: int) -> list[Figure]:
    def command(target: Target, build: Build) -> list[Word]:
        return [*launcher(bench, target), build.executable, *([str(scale)] if program.is_kernel else [])]

    build = build_ours(bench, target, program)
    ours = Entrant("qbecc", command(target, build))
    builds = [build_with(bench, peer, program) for peer in peers]
    others = [
        Entrant(peer.name, command(peer.target, built), built.executable.with_name(f"scale-{scale}.json"))
        for peer, built in zip(peers, builds)
    ]
    time_entrants(bench, [ours, *others])

    if scale in program.outputs:
        expected = program.outputs[scale].read_text()
    elif others:
        expected = others[0].output
    else:
        _, expected = measure_with_output(command(target, build_ours(bench, target, program, "-O0")))
    for entrant in ours, *others:
        if entrant.output != expected:
            raise Failure(f"{entrant.name}'s code printed\n{entrant.output}in place of\n{expected}")

    size = text_size(build.object)
    return [
        ours.seconds * 1000,
        *(ratio(other.seconds, ours.seconds) for other in others),
        ratio(size, 1000),
        *(ratio(size, text_size(built.object)) for built in builds),
    ]


def report_speed(bench: Bench, target: Target, programs: Sequence[Program]) -> Table:
    native = target == bench.qbecc.host
    emulated = not native and "linux" in target.triple
    scale = bench.scale or (EMULATED_SCALE if emulated else FULL_SCALE)
    peers = find_peers(bench, target)
    note = f"User CPU time, best of {bench.runs}; kernels at scale {scale}; C compilers at -O2."
    if emulated:
        note += " Emulated by qemu, which is only a rough guide to hardware."
    elif not native:
        note += f" Under {'node' if 'wasm' in target.triple else 'wine'}, start-up included."
        note += " The peers' code is native." if any(peer.target != target for peer in peers) else ""
    if bench.reuse_times:
        note += " The peers' times may come from an earlier run."
    speeds, sizes = [f"speed / {peer.name}" for peer in peers], [f"text / {peer.name}" for peer in peers]
    table = Table(f"Generated code: {target.triple}", note, ["program", "ms", *speeds, "text KB", *sizes])
    for program in programs:
        if native or program.is_kernel:
            with bench.attempt(f"{program.name} on {target.triple}"):
                own_scale = scale if program.is_kernel else FULL_SCALE
                table.add(program.name, measure_program(bench, target, peers, program, own_scale))
    table.add_means()
    return table
