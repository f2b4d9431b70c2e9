#!/usr/bin/env python3
"""Runs tests of this folder, each on a newly installed copy of a build tree."""

import argparse
import os
import sys
import unittest
from pathlib import Path

import workspace

SKIPPED = 77


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tests", nargs="+", help="FILE, FILE.CLASS or FILE.CLASS.TEST, such as cross.Riscv64")
    parser.add_argument("--build", type=Path, default=workspace.PROJECT / "build")
    parser.add_argument("--generator", default="Ninja")
    parser.add_argument("--cmake", choices=("this", "other"), default="this",
                        help="the one that made the build tree, or the one that QBECC_OTHER_CMAKE names")
    arguments = parser.parse_args()

    settings = workspace.Workspace
    settings.tree = arguments.build.absolute()
    settings.generator = arguments.generator
    is_other = arguments.cmake == "other"
    settings.cmake = os.environ.get("QBECC_OTHER_CMAKE", "") if is_other else settings.cached("CMAKE_COMMAND")
    if not settings.cmake:
        print("skipped: QBECC_OTHER_CMAKE is not set")
        return SKIPPED

    result = unittest.TextTestRunner(verbosity=2).run(unittest.defaultTestLoader.loadTestsFromNames(arguments.tests))
    if not result.wasSuccessful():
        return 1
    return SKIPPED if result.skipped else 0


if __name__ == "__main__":
    sys.exit(main())
