"""Programs of the shapes that make compilers go quadratic or overflow their stacks, at any size.

Each shape defines `w $shape(w %x)`, and nothing in it folds away without knowing `%x`. Each is also a program that
ends quickly, so that the tests can check what it computes.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

Lines = Iterator[str]

PRELUDE = """\
export data $input = { w 7 }
export data $cells = { z 1024 }
export data $hook = { l $step }
data $format = { b "%u\\n", b 0 }

function w $step(w %x) {
@start
    %y =w mul %x, 33
    %y =w add %y, 1
    ret %y
}

export function w $main() {
@start
    %x =w loadw $input
    %r =w call $shape(w %x)
    call $printf(l $format, ..., w %r)
    ret 0
}
"""
OPEN = "export function w $shape(w %x) {\n@start"
CLOSE = "ret %x\n}"


@dataclass(frozen=True)
class Shape:
    size: int
    lines: Callable[[int], Iterable[str]]

    def write(self, path: Path, size: int) -> None:
        with path.open("w") as file:
            file.write(PRELUDE)
            file.writelines(line + "\n" for line in self.lines(max(size, 4)))


def straight_line(n: int) -> Lines:
    yield f"{OPEN}\n%v0 =w copy %x\n%v1 =w mul %x, %x"
    for i in range(2, n):
        yield f"%v{i} =w {('add', 'xor', 'sub')[i % 3]} %v{i - 1}, {f'%v{i - 2}' if i % 4 else i}"
    yield f"ret %v{n - 1}\n}}"


def memory_line(n: int) -> Lines:
    """Loads and stores that may all alias."""
    yield f"{OPEN}\n%o =l extub %x\n%p =l add $cells, %o\nstorew %x, %p"
    for i in range(n // 5):
        yield f"%a{i} =l add %p, {i * 28 % 512}\n%v{i} =w loadw %a{i}\n%x =w add %x, %v{i}"
        yield f"%b{i} =l add $cells, {i * 12 % 512}\nstorew %x, %b{i}"
    yield CLOSE


def slots(n: int) -> Lines:
    yield OPEN
    yield from (f"%s{i} =l alloc4 4" for i in range(n))
    yield "storew %x, %s0"
    for i in range(1, n):
        yield f"%a{i} =w loadw %s{i - 1}\n%b{i} =w xor %a{i}, {i * i}\nstorew %b{i}, %s{i}"
        yield f"%c{i} =w cultw %b{i}, %x\njnz %c{i}, @t{i}, @j{i}\n@t{i}\nstorew %x, %s{i}\n@j{i}"
    yield f"%x =w loadw %s{n - 1}\n{CLOSE}"


def array_slots(n: int) -> Lines:
    """Slots that stay in memory, with short lifetimes."""
    yield OPEN
    yield from (f"%s{i} =l alloc8 8" for i in range(n))
    for i in range(n):
        yield f"@b{i}\n%w{i} =l extuw %x\nstorel %w{i}, %s{i}\n%o{i} =l and %w{i}, 1\n%a{i} =l add %s{i}, %o{i}"
        yield f"%v{i} =w loadub %a{i}\n%x =w add %x, %v{i}\n%x =w add %x, {i}"
    yield CLOSE


def diamonds(n: int) -> Lines:
    yield OPEN
    for i in range(n):
        yield f"%c{i} =w and %x, {1 << i % 7}\njnz %c{i}, @t{i}, @f{i}"
        yield f"@t{i}\n%x =w mul %x, 5\nstorew %x, $cells\njmp @j{i}\n@f{i}\n%x =w add %x, {i + 1}\n@j{i}"
    yield CLOSE


def one_flag(n: int) -> Lines:
    """Each test decides the next, so jump threading could make two paths of the whole function."""
    yield OPEN + "\n%flag =w and %x, 1"
    for i in range(n):
        yield f"jnz %flag, @t{i}, @j{i}\n@t{i}\nstorew %x, $cells\n%x =w xor %x, {i}\n@j{i}"
    yield CLOSE


def loops(n: int) -> Lines:
    yield OPEN
    for i in range(n):
        yield f"%n{i} =w and %x, 3\n%i{i} =w copy 0\n@h{i}\n%c{i} =w cslew %i{i}, %n{i}\njnz %c{i}, @b{i}, @e{i}"
        yield f"@b{i}\n%o{i} =l extsw %i{i}\n%a{i} =l add $cells, %o{i}\n%v{i} =w loadub %a{i}\nstoreb %x, %a{i}"
        yield f"%x =w add %x, %v{i}\n%i{i} =w add %i{i}, 1\njmp @h{i}\n@e{i}"
    yield CLOSE


def vector_loops(n: int) -> Lines:
    """Each needs a test for overlap, and leaves a sum to the next."""
    yield OPEN
    for i in range(n):
        yield f"%n{i} =l extub %x\n%p{i} =l add $cells, %n{i}\n%i{i} =l copy 0\n@h{i}"
        yield f"%a{i} =l add $cells, %i{i}\n%v{i} =w loadub %a{i}\n%x =w add %x, %v{i}"
        yield f"%b{i} =l add %p{i}, %i{i}\n%w{i} =w xor %v{i}, {i % 255 + 1}\nstoreb %w{i}, %b{i}"
        yield f"%i{i} =l add %i{i}, 1\n%c{i} =w cultl %i{i}, %n{i}\njnz %c{i}, @h{i}, @e{i}\n@e{i}"
    yield CLOSE


def cases(n: int) -> Lines:
    yield OPEN
    for i in range(n):
        yield f"%c{i} =w ceqw %x, {i}\njnz %c{i}, @case{i}, @test{i}\n@test{i}"
    yield "jmp @end"
    for i in range(n):
        yield f"@case{i}\n%x =w mul %x, {2 * i + 3}\nstorew %x, $cells\njmp @end"
    yield f"@end\n{CLOSE}"


def live_across_calls(n: int) -> Lines:
    yield f"{OPEN}\n%f =l loadl $hook"
    yield from (f"%v{i} =w call %f(w {f'%v{i - 1}' if i else '%x'})" for i in range(n))
    yield from (f"%x =w call %f(w %x)\n%x =w xor %x, %v{i}" for i in reversed(range(n)))
    yield CLOSE


def live_across_blocks(n: int) -> Lines:
    yield f"{OPEN}\n%f =l loadl $hook"
    yield from (f"%v{i} =w call %f(w {i})" for i in range(n))
    for i in range(n):
        yield f"%c{i} =w and %x, 4\njnz %c{i}, @t{i}, @j{i}\n@t{i}\nstorew %x, $cells\n@j{i}\n%x =w add %x, %v{i}"
    yield CLOSE


def nested_branches(n: int) -> Lines:
    yield OPEN
    for i in range(n):
        yield f"%x =w mul %x, 3\n%c{i} =w cnew %x, {i}\njnz %c{i}, @t{i}, @j{i}\n@t{i}"
    yield from (f"%x =w xor %x, {i + 1}\n@j{i}" for i in reversed(range(n)))
    yield CLOSE


def nested_loops(n: int) -> Lines:
    """Each loop turns once, but only the input says so."""
    yield f"{OPEN}\n%n =w and %x, 1"
    yield from (f"%i{i} =w copy 0\n@h{i}\n%x =w mul %x, 3" for i in range(n))
    for i in reversed(range(n)):
        yield f"%i{i} =w add %i{i}, 1\n%c{i} =w csltw %i{i}, %n\njnz %c{i}, @h{i}, @e{i}\n@e{i}"
    yield CLOSE


def irreducible(n: int) -> Lines:
    """A state machine, as `goto` makes them: each state leads to the next and to one far away."""
    yield f"{OPEN}\n%fuel =w mul %x, 100"
    for i in range(n):
        yield f"@s{i}\n%x =w mul %x, 5\n%x =w add %x, {i}\n%fuel =w sub %fuel, 1\njnz %fuel, @m{i}, @end"
        yield f"@m{i}\n%c{i} =w and %x, 64\njnz %c{i}, @s{(i + 1) % n}, @s{(i * 7919 + 3) % n}"
    yield f"@end\n{CLOSE}"


def ladder(n: int) -> Lines:
    """An irreducible chain: it is entered at both ends, and each rung leads up and down."""
    yield f"{OPEN}\n%fuel =w mul %x, 100\n%c =w and %x, 1\njnz %c, @s0, @s{n - 1}"
    for i in range(n):
        yield f"@s{i}\n%x =w mul %x, 5\n%x =w add %x, {i}\n%fuel =w sub %fuel, 1\njnz %fuel, @m{i}, @end"
        yield f"@m{i}\n%c{i} =w and %x, 64\njnz %c{i}, @s{min(i + 1, n - 1)}, @s{max(i - 1, 0)}"
    yield f"@end\n{CLOSE}"


def late_reads(n: int) -> Lines:
    """Variables that are all set at the start, changed one by one, and all read at the end."""
    yield OPEN
    yield from (f"%v{i} =w copy {i}" for i in range(n))
    for i in range(n):
        yield f"%c{i} =w and %x, {1 << i % 7}\njnz %c{i}, @t{i}, @j{i}\n@t{i}\n%v{i} =w loadw $input"
        yield f"storew %x, $cells\n@j{i}\n%x =w add %x, 3"
    yield from (f"%x =w xor %x, %v{i}" for i in range(n))
    yield CLOSE


def machine(n: int) -> Lines:
    """An interpreter's loop, in which each case has a variable of its own that lasts."""
    yield f"{OPEN}\n%fuel =w mul %x, 9"
    yield from (f"%v{i} =w copy {i}" for i in range(n))
    yield f"@loop\n%fuel =w sub %fuel, 1\n%k =w urem %x, {n}\njnz %fuel, @test, @end\n@test"
    for i in range(n):
        yield f"%c{i} =w ceqw %k, {i}\njnz %c{i}, @case{i}, @test{i}"
        yield f"@case{i}\n%v{i} =w add %v{i}, %x\n%x =w mul %v{i}, 3\njmp @loop\n@test{i}"
    yield f"@end\n{CLOSE}"


def conjunction(n: int) -> Lines:
    """`a && b && ...`, with a phi for each truth value."""
    yield f"{OPEN}\n@j0\n%p0 =w cnew %x, 0"
    for i in range(1, n):
        yield f"jnz %p{i - 1}, @r{i}, @j{i}\n@r{i}\n%a{i} =l add $cells, {i % 999}\n%v{i} =w loadub %a{i}"
        yield f"%c{i} =w cultw %v{i}, %x\n@j{i}\n%p{i} =w phi @j{i - 1} 0, @r{i} %c{i}"
    yield f"ret %p{n - 1}\n}}"


def checks(n: int) -> Lines:
    """Bounds checks in one loop, each with its own way out."""
    yield f"{OPEN}\n%n =w add %x, {n}\n%i =w copy 0\n@loop"
    for i in range(n):
        yield f"%k{i} =w add %i, {i}\n%c{i} =w cultw %k{i}, %n\njnz %c{i}, @ok{i}, @out{i}\n@out{i}\nret {i}\n@ok{i}"
        yield f"%o{i} =l extub %k{i}\n%a{i} =l add $cells, %o{i}\nstoreb %k{i}, %a{i}"
    yield f"%i =w add %i, 1\n%c =w csltw %i, %x\njnz %c, @loop, @end\n@end\n{CLOSE}"


def linked_slots(n: int) -> Lines:
    """Each slot holds the address of the one before, so promoting one frees the next."""
    yield OPEN
    yield from (f"%s{i} =l alloc8 8" for i in range(n))
    yield "storew %x, %s0"
    yield from (f"storel %s{i - 1}, %s{i}" for i in range(1, n))
    yield f"%p0 =l copy %s{n - 1}"
    yield from (f"%p{i} =l loadl %p{i - 1}" for i in range(1, n))
    yield f"%x =w loadw %p{n - 1}\n{CLOSE}"


def aggregates(n: int) -> Lines:
    """A structure that is copied, passed and returned, on and on."""
    yield "type :t = { w, l 2 }\nfunction :t $next(:t %p) {\n@start\n%x =w loadw %p\n%x =w mul %x, 3"
    yield f"storew %x, %p\nret %p\n}}\n{OPEN}"
    yield from (f"%s{i} =l alloc8 24" for i in range(n))
    yield "blit $cells, %s0, 24\nstorew %x, %s0"
    yield from (f"%r{i} =:t call $next(:t %s{i - 1})\nblit %r{i}, %s{i}, 24" for i in range(1, n))
    yield f"%x =w loadw %s{n - 1}\n{CLOSE}"


def wide_phi(n: int) -> Lines:
    yield f"{OPEN}\n%v0 =w copy %x"
    for i in range(1, n):
        yield f"@b{i}\n%v{i} =w mul %v{i - 1}, 13\n%c{i} =w cultw %v{i}, {i}\njnz %c{i}, @end, @b{i + 1}"
    yield f"@b{n}\n@end\n%r =w phi @b{n} 1, " + ", ".join(f"@b{i} %v{i}" for i in range(1, n))
    yield "ret %r\n}"


def many_phis(n: int) -> Lines:
    """One loop that rotates all of its values."""
    yield f"{OPEN}\n@loop\n%i =w phi @start %x, @loop %j"
    yield from (f"%v{i} =w phi @start {i}, @loop %v{(i + 1) % n}" for i in range(n))
    yield "%j =w sub %i, 1\njnz %j, @loop, @end\n@end\n%r =w copy %v0"
    yield from (f"%r =w mul %r, 3\n%r =w add %r, %v{i}" for i in range(n))
    yield "ret %r\n}"


def call_graph(n: int, callees: Callable[[int], list[int]]) -> Lines:
    yield f"{OPEN}\n%x =w call $f0(w %x)\n{CLOSE}"
    for i in range(n):
        yield f"function w $f{i}(w %x) {{\n@start\njnz %x, @more, @end\n@more\n%y =w shr %x, 1"
        yield from (f"%r =w call $f{callee}(w %y)\n%x =w add %x, %r" for callee in callees(i))
        yield f"@end\n{CLOSE}"


def call_chain(n: int) -> Lines:
    return call_graph(n, lambda i: [i + 1] if i + 1 < n else [])


def recursive_group(n: int) -> Lines:
    return call_graph(n, lambda i: [(i + 1) % n, (i * 7919 + 3) % n])


def inlined_calls(n: int) -> Lines:
    yield OPEN
    yield from (f"%y =w xor %x, {i}\n%x =w call $step(w %y)" for i in range(n))
    yield CLOSE


def initialisers(n: int) -> Lines:
    """One function that calls many others, each once."""
    for i in range(n):
        yield f"function w $f{i}(w %x) {{\n@start\n%c =w cultw %x, {i}\njnz %c, @more, @end\n@more"
        yield f"storew %x, $cells\n%x =w mul %x, {2 * i + 3}\n@end\n{CLOSE}"
    yield OPEN
    yield from (f"%x =w call $f{i}(w %x)" for i in range(n))
    yield CLOSE


def data(n: int) -> Lines:
    for i in range(n):
        yield f'data $d{i} = {{ l $d{(i + 1) % n}, w {i}, b "item {i}", b 0 }}'
    yield f"{OPEN}\n%p =l loadl $d0\n%p =l add %p, 8\n%x =w loadw %p\n{CLOSE}"


def large_file(n: int) -> Lines:
    """Ordinary functions of a kilobyte each."""
    for i in range(n):
        yield f"export function w $function{i}(w %x) {{\n@start\n\t%local =l alloc4 4\n\tstorew %x, %local"
        for j in range(5):
            yield f"\t%load.{j} =w loadw %local\n\t%test.{j} =w cultw %load.{j}, {i + j + 1000}"
            yield f"\tjnz %test.{j}, @then.{j}, @join.{j}\n@then.{j}\n\t%product.{j} =w mul %load.{j}, {2 * j + 3}"
            yield f"\tstorew %product.{j}, %local\n@join.{j}"
        yield f"\t%x =w loadw %local\n{CLOSE}"
    yield f"{OPEN}\n%x =w call $function{n - 1}(w %x)\n{CLOSE}"


SHAPES = {
    shape.lines.__name__: shape
    for shape in [
        Shape(200_000, straight_line),
        Shape(200_000, memory_line),
        Shape(50_000, slots),
        Shape(50_000, array_slots),
        Shape(50_000, diamonds),
        Shape(50_000, one_flag),
        Shape(50_000, loops),
        Shape(10_000, vector_loops),
        Shape(50_000, cases),
        Shape(50_000, live_across_calls),
        Shape(50_000, live_across_blocks),
        Shape(50_000, nested_branches),
        Shape(50_000, nested_loops),
        Shape(50_000, irreducible),
        Shape(50_000, ladder),
        Shape(50_000, late_reads),
        Shape(50_000, machine),
        Shape(50_000, conjunction),
        Shape(50_000, checks),
        Shape(50_000, linked_slots),
        Shape(50_000, aggregates),
        Shape(50_000, wide_phi),
        Shape(50_000, many_phis),
        Shape(50_000, call_chain),
        Shape(50_000, recursive_group),
        Shape(50_000, inlined_calls),
        Shape(50_000, initialisers),
        Shape(200_000, data),
        Shape(100_000, large_file),
    ]
}
