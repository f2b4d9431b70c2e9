#!/usr/bin/env python3
"""Text stays text: no name, string, section or path means anything to an assembler, on any target."""

import re
import sys
from collections.abc import Iterator, Sequence

from harness.compiler import encode
from harness.workshop import NATIVE, Failed, Workshop, expect_equal, output_of, run_checks

REGISTERS = "rax rip al xmm0 x0 w1 sp lr xzr X30 v0 v1.4s z0 p0 d0 q1 a0 ra zero fa0 t0 r4 fcc0 lsl sxtw eq".split()
WORDS = ".quad .globl .section .macro .end .err ret call nop and not mod offset byte rex64".split()
LABELS = [".L_0_1", ".L_s1", ".L_p1", ".L_debug_info", ".L__b1", "L_0_1", "lL_1", ".Ltmp0", "Ltmp0", ".L0", "L0"]
LABELS += [".L_1_0_1", ".L_1_debug_info", ".L" + "_" * 1000]
SYNTAX = ["a b", " a", "a;b", "a#b", "#a", "a//b", "a/*b", "*/", "a,b", "a:b", "a:", "a=b", "a+1", "a-b", "-a", "a*2",
          "(a)", "a(%rip)", ":lo12:a", "$a0", "$1", "a$b", "[a]", "{a}", "a'b", "'", "a!", "a?", "a|b",
          "a&b", "<a>", "~a", "a`b", "0", "1f", "1b", "0x10", "1.5", "é", "文字", "a; .byte 1", "\udcff"]
# The assemblers have no way to spell some of these for the linker.
UNSPELLABLE = ["a@b", "a@PLT", "%rax", "%lo(a)", 'a"b', "a\\b", "a\\",
               ".", ".text", ".data", ".bss", ".eh_frame", ".pdata", ".debug_info"]
SUPPORT = ["__tls_get_addr", "_GLOBAL_OFFSET_TABLE_", "_tls_index", "__tlv_bootstrap"]


def quoted(text: str) -> str:
    letters = (chr(byte) if bytes([byte]).isalnum() else f"\\{byte:03o}" for byte in encode(text))
    return '"' + "".join(letters) + '"'


def definitions(kind: str, linkage: str, names: Sequence[str]) -> Iterator[str]:
    for number, name in enumerate(names):
        if kind == "function":
            yield f"{linkage} function w ${quoted(name)}() {{\n@start\nret {number}\n}}"
        else:
            yield f"{linkage} {kind} ${quoted(name)} = {{ w 0, w {number} }}"


def uses(kind: str, names: Sequence[str]) -> Iterator[str]:
    """A `main` that reaches each name in every way, and returns 1 unless it finds the name's number."""
    if kind != "thread data":
        yield f"export data $table = {{ l {' '.join(f'${quoted(name)}' for name in names)} }}"
    yield "export data $cell = { l 0 }\nexport function w $main() {\n@start"
    for number, name in enumerate(names):
        symbol = f"{'thread ' * (kind == 'thread data')}${quoted(name)}"
        if kind == "function":
            yield f"%found =w call {symbol}()"
        else:
            yield f"storew 1, {symbol}\n%field =l add {symbol}, 4\n%found =w loadw %field"
        yield f"storel {symbol}, $cell\n%wrong =w cnew %found, {number}"
        if kind != "thread data":
            yield f"%row =l add $table, {8 * number}\n%listed =l loadl %row\n%differs =w cnel %listed, {symbol}"
            yield "%wrong =w or %wrong, %differs"
        yield f"jnz %wrong, @wrong, @after{number}\n@after{number}"
    yield "ret 0\n@wrong\nret 1\n}\n"


def run_if_possible(work: Workshop, *arguments: object) -> None:
    if work.target.runs:
        work.expect("", "--runtime=tiny", *map(str, arguments), "--exec")


def symbols_in(work: Workshop, *arguments: str) -> set[str]:
    work("-c", *arguments, "-o", work.folder / "names.o")
    return set(output_of("llvm-nm", "--extern-only", "--just-symbol-name", work.folder / "names.o").split("\n"))


def private_names(work: Workshop) -> None:
    """Any name will do."""
    names = REGISTERS + WORDS + LABELS + SYNTAX + UNSPELLABLE + SUPPORT
    for kind in "function", "data", "thread data":
        source = work.write("private.ssa", "\n".join([*definitions(kind, "", names), *uses(kind, names)]))
        for assembler in work.assemblers():
            work("-O0", "-g", "-fPIC", "-c", source, *assembler, "-o", work.folder / "private.o")
            run_if_possible(work, work.folder / "private.o")
        run_if_possible(work, source)


def is_refused(work: Workshop, text: str) -> bool:
    outcome = work.qbecc(work.target.option, "-S", "-o", "-", "-x", "qbe", "-", stdin=text)
    if outcome.status != 0 and not (outcome.status == 1 and re.match(r"<stdin>:\d+:\d+: error: ", outcome.err)):
        raise Failed(f"{text}: {outcome.summary()}")
    return outcome.status != 0


def names_for_the_linker(work: Workshop) -> None:
    """A name reaches the linker as it is, or else is refused at its place."""
    names = REGISTERS + WORDS + SYNTAX
    names += [name for name in UNSPELLABLE if not is_refused(work, next(definitions("data", "export", [name])))]
    for kind in "function", "data", "thread data":
        defining = work.write("defining.ssa", "\n".join(definitions(kind, "export", names)))
        using = work.write("using.ssa", "\n".join(uses(kind, names)))
        for assembler in work.assemblers():
            for source in defining, using:
                lost = set(names) - symbols_in(work, str(source), "-fPIC", *assembler)
                expect_equal(f"names lost from {source.name}, as {kind} {assembler}", sorted(lost), [])
            run_if_possible(work, defining, using, *assembler)


def names_like_local_labels(work: Workshop) -> None:
    """An assembler takes them, or else they are refused at their place."""
    name = '$"Lx"' if "apple" in work.target.triple else "$.Lx"
    for text in f"export data {name} = {{ w 1 }}", f"export data $user = {{ l {name} }}":
        source = work.write("local.ssa", text)
        for assembler in work.assemblers():
            outcome = work.qbecc(work.target.option, "-c", source, *assembler, "-o", work.folder / "local.o")
            if outcome.status != 0 and not re.match(r".*local.ssa:1:\d+: error: ", outcome.err):
                raise Failed(f"{text}: {outcome.summary()}")


def strings(work: Workshop) -> None:
    every_byte = "".join(f"\\{byte:03o}" for byte in range(256))
    text = '"\n.error "no"\n/* ; # \\'
    source = work.write("strings.ssa", f'export data $text = {{ b "{every_byte}", b {quoted(text)}, b "\\0017" }}')
    for assembler in work.assemblers():
        work("-c", source, *assembler, "-o", work.folder / "strings.o")
        wanted = bytes(range(256)) + encode(text) + b"\0017"
        expect_equal("the bytes are in the object", wanted in (work.folder / "strings.o").read_bytes(), True)


def sections(work: Workshop) -> None:
    """Each is in the object under its own name, or else is refused at its place."""
    def datum(number: int, name: str, flags: str = "aw") -> str:
        return f"section {quoted(name)} {quoted(flags)} export data $datum{number} = {{ w {number} }}\n"

    for flags in 'aw"; .byte 1; "', "aw,@nobits", "a w":
        expect_equal(f"the flags {flags} are refused", is_refused(work, datum(0, "mine", flags)), True)
    names = ["rax", ".quad", *SYNTAX, "a@b", 'a"b', "a\\", 'a","ax']
    if "apple" in work.target.triple:
        names.remove("a,b")  # a segment and a section
    if is_refused(work, "".join(datum(number, name) for number, name in enumerate(names))):
        names = [name for name in names if not is_refused(work, datum(0, name))]
    expect_equal("a plain name is accepted", "rax" in names, True)
    source = work.write("sections.ssa", "".join(datum(number, name) for number, name in enumerate(names)))
    for assembler in work.assemblers():
        work("-c", source, *assembler, "-o", work.folder / "sections.o")
        listing = output_of("llvm-objdump", "--section-headers", work.folder / "sections.o")
        lost = [name for name in names if not re.search(rf"\d {re.escape(name)} +0", listing)]
        expect_equal("sections lost", lost, [])


def debug_files_and_paths(work: Workshop) -> None:
    files = ['a"; .error "no', "a\n.error", "a\\", "a#b", "-o", "é 文", "/*"]
    text = "".join(f"dbgfile {quoted(file)}\nexport function $f{number}() {{\n@start\ndbgloc 7\nret\n}}\n"
                   for number, file in enumerate([*files, "", "a\0b", "/", "folder/"]))
    name = '-a "b" \\c;#\n.error é.ssa'
    source = work.write(name, "export function $first() {\n@start\nret\n}\n" + text)
    for assembler in work.assemblers():
        work("-g", "-c", source, *assembler, "-o", work.folder / "lines.o")
        built = (work.folder / "lines.o").read_bytes()
        wanted = [file.split("\\")[-1].split("/")[-1] for file in (*files, name)]
        expect_equal("files lost", [file for file in wanted if encode(file) + b"\0" not in built], [])


CHECKS = [private_names, names_for_the_linker, names_like_local_labels, strings, sections, debug_files_and_paths]

if __name__ == "__main__":
    sys.exit(run_checks(__doc__, {check: NATIVE for check in CHECKS}))
