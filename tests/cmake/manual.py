"""The `console` blocks of the manual: each command must succeed, and print what follows it."""

import re
import shutil

from workspace import PROJECT, Workspace, require


class Manual(Workspace):
    def run_page(self, name):
        page = (PROJECT / "docs" / name).read_text()
        folder = self.root / name
        shutil.copytree(PROJECT / "samples", folder / "samples")
        (folder / "example.toml").write_text("".join(re.findall(r"```toml\n([^`]*)```", page)))
        blocks = "".join(re.findall(r"```console\n([^`]*)```", page))
        commands = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", blocks, re.M)
        self.assertTrue(commands)
        for command, expected in commands:
            printed = self.succeeds("sh", "-c", f"cd {name} && {command}", PREFIX=str(self.prefix))
            self.assertEqual(printed, expected, command)

    def test_command_line(self):
        self.run_page("command-line.md")

    def test_cmake(self):
        require("ccache")
        self.run_page("cmake.md")

    def test_cross(self):
        for triple in ("riscv64-linux-gnu", "loongarch64-linux-gnu"):
            self.require_target(triple, "run")
        self.run_page("cross.md")

    def test_moving_from_qbe(self):
        self.run_page("moving-from-qbe.md")
