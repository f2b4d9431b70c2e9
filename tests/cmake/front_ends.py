"""qbe_generate: IL that a front end writes during the build."""

from workspace import QBE_PROJECT, Workspace, forwards

# The language has one program: a number, which the function that the first argument names returns.
FRONT_END = r"""
#include <stdio.h>
int main(int count, char** words) {
    int value;
    if (count != 3 || fscanf(fopen(words[2], "r"), "%d", &value) != 1) return puts("export"), 1;
    printf("export function w $%s() {\n@start\n\tret %d\n}\n", words[1], value + BIAS);
}
"""

FILES = {
    "tool/CMakeLists.txt": "cmake_minimum_required(VERSION 3.25)\nproject(tool C)\nadd_executable(tool tool.c)\n",
    "tool/tool.c": "#define BIAS 0" + FRONT_END,
    "the number.n": "7",
    "main.ssa": forwards("main", "number"),
}

LISTING = QBE_PROJECT + """
add_executable(program main.ssa)
qbe_generate(program SOURCES "the number.n" COMMAND tool number FRONT_END_PROJECT tool)
"""


class Native(Workspace):
    def test_a_front_end_of_the_same_project(self):
        project = self.project(LISTING, FILES)
        project.configure()
        project.build()
        self.assertEqual(project.status_of("program"), 7)
        self.assertEqual(project.rebuilt(), [])

        project.write("the number.n", "no number")
        for _ in range(2):
            self.assertNotIn("Building QBE", self.attempt(*project.build_command()).stdout)
        project.write("the number.n", "8")
        self.assertEqual(project.rebuilt(), ["the_number.n.ssa"])
        self.assertEqual(project.status_of("program"), 8)

        project.write("tool/tool.c", "#define BIAS 1" + FRONT_END)
        self.assertEqual(project.rebuilt(), ["the_number.n.ssa"])
        self.assertEqual(project.status_of("program"), 9)

    def test_a_script_with_a_depfile_and_awkward_arguments(self):
        project = self.project(QBE_PROJECT + """
            add_executable(program)
            qbe_generate(program SOURCES a/x.in b/x.in DEPENDS extra
                COMMAND front.sh <SOURCE> <OUTPUT> <DEPFILE> "$HOME 'a' > `b`")
        """, {
            "front.sh": r"""#!/bin/sh
                [ "$4" = "\$HOME 'a' > \`b\`" ] || exit 1
                cat "$1" "$1.more" >"$2"
                escape() { echo "$1" | sed 's/ /\\ /g'; }
                echo "$(escape "$2"): $(escape "$1.more")" >"$3"
            """,
            "a/x.in": forwards("main", "number"), "a/x.in.more": "", "extra": "",
            "b/x.in": "export function w $number() {\n@start\n", "b/x.in.more": "ret 7\n}\n",
        })
        project.configure()
        project.build()
        self.assertEqual(project.status_of("program"), 7)
        self.assertEqual(project.rebuilt(), [])
        project.write("b/x.in.more", "ret 8\n}\n")
        self.assertEqual(project.rebuilt(), ["x.in.ssa"])
        self.assertEqual(project.status_of("program"), 8)
        project.write("extra", "changed")
        self.assertEqual(project.rebuilt(), ["x.in.ssa", "x.in.ssa"])


class Cross(Workspace):
    def test_the_front_end_is_built_for_the_host(self):
        triple = "loongarch64-linux-gnu"
        self.require_target(triple, "run")
        project = self.project(LISTING, FILES)
        project.configure(*self.toolchain(triple))
        for bias in (0, 1):
            project.write("tool/tool.c", f"#define BIAS {bias}" + FRONT_END)
            project.build()
            self.assertEqual(self.attempt("qemu-loongarch64", project.output("program")).returncode, 7 + bias)
        self.assertEqual(project.rebuilt(), [])
