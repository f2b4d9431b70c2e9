"""The manual: each command of a `console` block must succeed and print what follows it, and each link must lead on."""

import re
import shutil

from workspace import PROJECT, Workspace, require


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


class Manual(Workspace):
    def test_links(self):
        readme, pages = PROJECT / "README.md", sorted(PROJECT.glob("docs/*.md"))
        self.assertEqual([page.name for page in pages if f"(docs/{page.name}) |" not in readme.read_text()], [])
        dead = []
        for page in readme, *pages, *PROJECT.glob("samples/*/README.md"):
            for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
                target = page.parent / path if path else page
                if not target.exists() or anchor and anchor not in anchors_in(target):
                    dead.append(f"{page.name}: {path}#{anchor}")
        self.assertEqual(dead, [])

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
