"""Joins IL tests into one program.

Assembling, linking and starting an emulator cost many times what a test does. So tests that only compute and print
get a prefix on the names they define and share a module, whose `main` calls each one and prints its exit status.
"""

import re
from collections.abc import Sequence

from .compiler import Outcome
from .il_test import TRAP, IlTest

NAME = r'\$("[^"]*"|[A-Za-z._][\w.$]*)'
# Comments, strings and other sigils' names are matched only so that a `$` inside them is passed over.
TOKEN = re.compile(rf'#.*|"(?:[^"\\]|\\[\s\S])*"|[%@:][\w.$]+|{NAME}')
DEFINITION = re.compile(rf"\b(?:data|function(?:\s+[:\w.]+)?)\s+{NAME}")
PLAIN_MAIN = re.compile(r"function\s+w\s+\$main\s*\(\s*\)")
WHOLE_PROGRAM_FEATURE = re.compile(r'\b(?:section|common|dbgfile)\b|\$"')
STATELESS_FUNCTIONS = set(
    "printf snprintf puts putchar malloc calloc realloc free memcpy memmove memset memcmp strlen strcmp".split()
)
END_OF_TEST = re.compile(r"<end of test, status (\d+)>\n")

MAIN = """
data $end_of_test = {{ b "<end of test, status %d>\\n", b 0 }}
export data $tests = {{ {table}l 0 }}

export function w $main() {{
@start
    %next =l copy $tests
@loop
    %test =l loadl %next
    %more =w cnel %test, 0
    jnz %more, @call, @done
@call
    %status =w call %test()
    %status =w and %status, 255
    call $printf(l $end_of_test, ..., w %status)
    %next =l add %next, 8
    jmp @loop
@done
    ret 0
}}
"""


def without_comments(text: str) -> str:
    return TOKEN.sub(lambda token: "" if token[0].startswith("#") else token[0], text)


def can_share_a_program(test: IlTest) -> bool:
    if test.alone or test.driver or test.stdin or test.arguments or test.stderr or test.status == TRAP:
        return False
    code = without_comments(test.text)
    defined = set(DEFINITION.findall(code))
    external = set(TOKEN.findall(code)) - defined - {""}
    return (
        external <= STATELESS_FUNCTIONS
        and not defined & STATELESS_FUNCTIONS
        and bool(PLAIN_MAIN.search(code))
        and not WHOLE_PROGRAM_FEATURE.search(code)
    )


def with_prefix(text: str, prefix: str) -> str:
    defined = set(DEFINITION.findall(without_comments(text)))

    def rename(token: re.Match[str]) -> str:
        if token[1] not in defined:
            return token[0]
        return f"$.L{prefix}{token[1][2:]}" if token[1].startswith(".L") else f"${prefix}{token[1]}"

    return TOKEN.sub(rename, text)


def join(tests: Sequence[IlTest]) -> str:
    parts = [with_prefix(test.text, f"t{number}_") for number, test in enumerate(tests)]
    return "\n".join(parts) + MAIN.format(table="".join(f"l $t{number}_main, " for number in range(len(tests))))


def split(outcome: Outcome) -> list[Outcome]:
    """The outcome of each test that came to its end."""
    pieces = END_OF_TEST.split(outcome.out)
    return [Outcome(int(status), out, "") for out, status in zip(pieces[::2], pieces[1::2])]
