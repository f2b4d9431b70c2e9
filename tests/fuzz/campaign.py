"""What the two fuzzers share: their options, batches of seeds on several processes, and the final report."""

import argparse
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness.compiler import SKIPPED, Outcome, comma_list, command_line


@dataclass(frozen=True)
class Finding:
    seed: int
    place: str  # a target and a level
    symptom: str


Check = Callable[[range], list[Finding]]


def fuzzer_command_line(description: str | None, batch: int) -> argparse.ArgumentParser:
    parser = command_line(description)
    add = parser.add_argument
    add("--seed", type=int, default=1, help="the first seed (1)")
    add("--count", type=int, default=200, help="how many seeds (200)")
    add("--on", type=comma_list, default=["host"], help="host (the default), or starts of triples; `*` for all")
    add("-O", dest="levels", action="append", choices="012", help="may repeat; default: -O0 and -O2")
    add("--batch", type=int, default=batch, help=f"how many seeds share a link and a run ({batch})")
    add("--findings", type=int, default=3, help="stop after this many failures (3)")
    add("--no-shrinking", action="store_true", help="only name the seeds that fail")
    add("--save", type=Path, help="the folder for failing cases; default: fuzz/ in qbecc's build tree")
    return parser


def levels_of(options: argparse.Namespace) -> list[str]:
    return [f"-O{level}" for level in options.levels or "02"]


def save(options: argparse.Namespace, name: str, text: str) -> Path:
    folder: Path = options.save or options.qbecc.absolute().parent.parent / "fuzz"
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / (re.sub(r"[^\w.]+", "-", name) + ".ssa")
    path.write_text(text)
    return path


def symptom_of(outcome: Outcome) -> str:
    """The same for one fault, whatever the names and positions in the program that shows it."""
    message = re.sub(r"^\S*: ", "", outcome.err.strip().partition("\n")[0])
    ending = outcome.summary().partition("\n")[0]
    return f"{ending} " + re.sub(r"[%$@/][\w./-]+|\w*\d\w*", "_", message)[:120]


def first_failing(seeds: Sequence[int], fails: Callable[[Sequence[int]], bool]) -> int:
    """Of a batch that fails. The seed may fail only in company, which its caller will find out."""
    while len(seeds) > 1:
        half = len(seeds) // 2
        seeds = seeds[:half] if fails(seeds[:half]) else seeds[half:]
    return seeds[0]


def run_batches(options: argparse.Namespace, check: Check) -> Iterator[tuple[int, list[Finding]]]:
    seeds = range(options.seed, options.seed + options.count)
    batches = [seeds[start:start + options.batch] for start in range(0, len(seeds), options.batch)]
    if options.jobs == 1:
        yield from zip(map(len, batches), map(check, batches))
        return
    pool = ProcessPoolExecutor(options.jobs)
    try:
        yield from zip(map(len, batches), pool.map(check, batches))
    finally:
        pool.shutdown(cancel_futures=True)


def run_campaign(
    options: argparse.Namespace,
    places: Sequence[str],
    check: Check,
    explain: Callable[[Finding], str],
) -> int:
    if not places:
        return SKIPPED
    done = 0
    failed: set[int] = set()
    for count, findings in run_batches(options, check):
        done += count
        for finding in findings:
            is_new = finding.seed not in failed and len(failed) < options.findings
            print(f"FAIL seed {finding.seed} [{finding.place}]: {finding.symptom}", flush=True)
            failed.add(finding.seed)
            if is_new and not options.no_shrinking:
                print("    " + explain(finding).replace("\n", "\n    "), flush=True)
        if len(failed) >= options.findings:
            break
    print(f"{done} seeds from {options.seed} on {', '.join(places)}: {len(failed) or 'none'} failed")
    return 1 if failed else 0
