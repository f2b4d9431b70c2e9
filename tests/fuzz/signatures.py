"""Random signatures, each with a caller and a callee in IL and in C.

Every argument and the result has a place in two buffers. A sender takes the value from its place in `sent`, and the
receiver writes it to the same place in `got`, an integer widened to 64 bits so that a missing extension shows. A
table says what `got` must then hold. Callees scribble on their aggregates, which spoils the next call unless they
were given copies.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from .dice import Dice
from .types import (ANY_SCALAR, DOUBLE, LONG, SINGLE, WORD, Aggregate, Scalar, Type, leaves_of, random_aggregate,
                    round_up)

BUFFER_SIZE = 1 << 17
DIRECTIONS = ["IL calls C", "C calls IL", "IL calls IL"]

C_PRELUDE = f"""\
_Alignas(16) unsigned char got[{BUFFER_SIZE}];
int broken;
static volatile long long integers[12] = {{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}};
static volatile double reals[12] = {{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}};
#define EACH(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7) F(8) F(9) F(10) F(11)
#define TAKE(n) long long i##n = integers[n]; double r##n = reals[n];
#define CHECK(n) if (i##n != integers[n] || r##n != reals[n]) broken = 1;
/* Fills the registers, so that a callee that fails to save one is seen, and checks the stack's alignment. */
void guard(void (*call)(void)) {{
    _Alignas(16) char local[16];
    char* volatile address = local;
    EACH(TAKE)
    if (call) call();
    EACH(CHECK)
    if ((unsigned long long)address % 16) broken = 1;
}}
"""

IL_PRELUDE = """\
data $complaint = { b "%d %d %d\\n", b 0 }

# Makes one call. Prints the seed, the direction and the number of the first wrong value: 0 for the result, from 1 for
# the arguments, -1 for the saved registers or the stack.
function $check(w %seed, w %direction, l %call, l %row, l %size) {
@start
    call $memset(l $got, w 0, l %size)
    storew 0, $broken
    call $guard(l %call)
    %number =w copy -1
    %wrong =w loadw $broken
@next
    jnz %wrong, @complain, @more
@more
    %number =w loadsh %row
    %last =w csltw %number, 0
    jnz %last, @end, @compare
@compare
    %field =l add %row, 2
    %unused_bits =w loaduh %field
    %field =l add %row, 4
    %offset =l loaduw %field
    %field =l add %row, 8
    %wanted =l loadl %field
    %place =l add $got, %offset
    %value =l loadl %place
    %value =l xor %value, %wanted
    %value =l shl %value, %unused_bits
    %wrong =w cnel %value, 0
    %row =l add %row, 16
    jmp @next
@complain
    call $printf(l $complaint, ..., w %seed, w %direction, w %number)
@end
    ret
}
"""


@dataclass(frozen=True)
class Signature:
    seed: int
    aggregates: list[Aggregate]
    result: Type | None
    named: list[Type]
    extra: list[Type] | None  # after the variadic marker
    busy: bool  # the IL callee makes a call before it uses its arguments

    @property
    def directions(self) -> range:
        """IL can pass an aggregate after the marker, but has no way to receive one."""
        return range(1 if any(isinstance(kind, Aggregate) for kind in self.extra or []) else len(DIRECTIONS))

    def simpler(self) -> Iterator["Signature"]:
        if self.result:
            yield replace(self, result=None)
        if self.extra is not None:
            yield replace(self, extra=None)
            yield from (replace(self, extra=fewer) for fewer in without_some(self.extra))
        yield from (replace(self, named=fewer) for fewer in without_some(self.named) if fewer or self.extra is None)

    def __str__(self) -> str:
        extra = [] if self.extra is None else ["...", *(kind.name for kind in self.extra)]
        return f"{self.result.name if self.result else 'void'} ({', '.join([k.name for k in self.named] + extra)})"


def without_some(kinds: list[Type]) -> Iterator[list[Type]]:
    size = len(kinds)
    while size:
        yield from (kinds[:start] + kinds[start + size:] for start in reversed(range(0, len(kinds), size)))
        size //= 2


def random_signature(seed: int) -> Signature:
    dice = Dice(seed)
    aggregates: list[Aggregate] = []
    for number in range(dice.between(1, 5)):
        aggregates.append(random_aggregate(dice, f"type{seed}_{number}", aggregates))
    aggregates = [aggregate for aggregate in aggregates if aggregate.size <= 512]
    share = dice.pick((0, 0.2, 0.4, 0.8)) if aggregates else 0

    def kinds(count: int, scalars: Sequence[Scalar], share: float) -> list[Type]:
        return [dice.pick(aggregates) if dice.chance(share) else dice.pick(scalars) for _ in range(count)]

    # A run of one class first leaves a few registers, or none, for what follows.
    named = kinds(dice.below(9), dice.pick(([WORD, LONG], [SINGLE, DOUBLE])), 0) if dice.chance(0.5) else []
    named += kinds(dice.below(201 - len(named) if dice.chance(0.02) else dice.pick((4, 10, 24))), ANY_SCALAR, share)
    extra = None
    if named and dice.chance(0.25):
        extra = kinds(dice.below(dice.pick((4, 24))), (WORD, LONG, DOUBLE), share if dice.chance(0.4) else 0)
    result = None if dice.chance(0.1) else kinds(1, ANY_SCALAR, 0.6 if aggregates else 0)[0]
    return Signature(seed, aggregates, result, named, extra, dice.chance(0.5))


@dataclass(frozen=True)
class Place:
    number: int
    kind: Type
    offset: int

    @property
    def name(self) -> str:
        return f"a{self.number}"

    @property
    def is_integer(self) -> bool:
        return isinstance(self.kind, Scalar) and not self.kind.is_float


class Case:
    """The text for one signature."""

    def __init__(self, signature: Signature) -> None:
        self.signature, self.seed = signature, signature.seed
        self.size = 0
        self.result = self.place(0, signature.result) if signature.result else None
        self.arguments = [self.place(n, kind) for n, kind in enumerate(signature.named + (signature.extra or []), 1)]
        self.named, self.extra = self.arguments[:len(signature.named)], self.arguments[len(signature.named):]
        self.marker = [] if signature.extra is None else ["..."]

    def place(self, number: int, kind: Type) -> Place:
        place = Place(number, kind, self.size)
        self.size += round_up(kind.size, 16)
        return place

    def il_data(self) -> Iterator[str]:
        dice = Dice(self.seed)
        sent = bytes(dice.below(127) | dice.below(2) << 7 for _ in range(self.size))  # without 7f or ff: no NaNs
        rows = []
        for place in self.arguments + ([self.result] if self.result else []):
            for leaf in leaves_of(place.kind):
                start, size = place.offset + leaf.offset, leaf.scalar.size
                value = int.from_bytes(sent[start:start + size], "little", signed=leaf.scalar.name[0] != "u")
                rows.append(f"h {place.number} {0 if place.is_integer else 64 - 8 * size}, w {start}, l {value}, ")
        yield from (aggregate.il_definition for aggregate in self.signature.aggregates)
        longs = (str(int.from_bytes(sent[start:start + 8], "little")) for start in range(0, self.size, 8))
        yield f"export data $sent{self.seed} = align 16 {{ l {' '.join([*longs, '0'])} }}"
        yield f"data $wanted{self.seed} = {{ {''.join(rows)}h -1 }}"

    def il_fetch(self, place: Place) -> str:
        """An integer comes with junk above its own bits."""
        if isinstance(place.kind, Aggregate):
            return f"    %{place.name} =l add $sent{self.seed}, {place.offset}"
        base = "l" if place.is_integer else place.kind.base
        return f"    %from =l add $sent{self.seed}, {place.offset}\n    %{place.name} ={base} load{base} %from"

    def il_record(self, place: Place) -> Iterator[str]:
        kind, value = place.kind, f"%{place.name}"
        yield f"    %to =l add $got, {place.offset}"
        if isinstance(kind, Aggregate):
            yield f"    blit {value}, %to, {kind.size}\n    storeb 127, {value}"
        elif place.is_integer and kind is not LONG:
            yield f"    %wide =l ext{'sw' if kind is WORD else kind.name} {value}\n    storel %wide, %to"
        else:
            yield f"    store{kind.member} {value}, %to"

    def il_list(self, places: list[Place]) -> list[str]:
        return [f"{place.kind.name} %{place.name}" for place in places]

    def il_caller(self, callee: str) -> Iterator[str]:
        yield f"function $il_calls_{callee}() {{\n@start"
        yield from map(self.il_fetch, self.arguments)
        call = f"call ${callee}({', '.join(self.il_list(self.named) + self.marker + self.il_list(self.extra))})"
        yield f"    %a0 ={self.result.kind.name} {call}" if self.result else f"    {call}"
        yield from self.il_record(self.result) if self.result else []
        yield "    ret\n}"

    def il_callee(self) -> Iterator[str]:
        result = f"{self.result.kind.name} " if self.result else ""
        yield f"export function {result}$il{self.seed}({', '.join(self.il_list(self.named) + self.marker)}) {{\n@start"
        if self.marker:
            yield "    %list =l alloc8 32\n    vastart %list"
        if self.signature.busy:
            yield "    call $guard(l 0)"
        yield from (f"    %{place.name} ={place.kind.name} vaarg %list" for place in self.extra)
        yield from (line for place in self.arguments for line in self.il_record(place))
        yield f"{self.il_fetch(self.result)}\n    ret %a0\n}}" if self.result else "    ret\n}"

    def il(self) -> Iterator[str]:
        yield from self.il_data()
        yield from self.il_caller(f"c{self.seed}")
        if len(self.signature.directions) > 1:
            yield from self.il_callee()
            yield from self.il_caller(f"il{self.seed}")

    def il_checks(self) -> Iterator[str]:
        seed = self.seed
        callers = f"$il_calls_c{seed}", f"$c_calls_il{seed}", f"$il_calls_il{seed}"
        for direction in [*self.signature.directions, 0]:
            yield f"    call $check(w {seed}, w {direction}, l {callers[direction]}, l $wanted{seed}, l {self.size})"

    def c_fetch(self, place: Place) -> str:
        return f"*({place.kind.c}*)(sent{self.seed} + {place.offset})"

    def c_record(self, place: Place, value: str) -> str:
        return f"    *({'long long' if place.is_integer else place.kind.c}*)(got + {place.offset}) = {value};"

    def c(self) -> Iterator[str]:
        seed, result = self.seed, self.result.kind.c if self.result else "void"
        parameters = ", ".join([f"{place.kind.c} {place.name}" for place in self.named] + self.marker) or "void"
        yield from (aggregate.c_definition for aggregate in self.signature.aggregates)
        yield f"extern unsigned char sent{seed}[];\n{result} c{seed}({parameters}) {{"
        if self.marker:
            yield f"    __builtin_va_list list;\n    __builtin_va_start(list, {self.named[-1].name});"
        for place in self.named:
            yield self.c_record(place, place.name)
            if isinstance(place.kind, Aggregate):
                yield f"    *(volatile char*)&{place.name} = 127;"
        yield from (self.c_record(place, f"__builtin_va_arg(list, {place.kind.c})") for place in self.extra)
        yield f"    return {self.c_fetch(self.result)};\n}}" if self.result else "}"
        if len(self.signature.directions) > 1:
            call = f"il{seed}({', '.join(map(self.c_fetch, self.arguments))})"
            yield f"{result} il{seed}({parameters});\nvoid c_calls_il{seed}(void) {{"
            yield (self.c_record(self.result, call) if self.result else f"    {call};") + "\n}"


def sources(signatures: Sequence[Signature]) -> tuple[str, str]:
    """The IL and the C of a program that prints nothing if every call is right."""
    cases = [Case(signature) for signature in signatures]
    checks = [line for case in cases for line in case.il_checks()]
    il = [IL_PRELUDE, *(line for case in cases for line in case.il())]
    il += ["export function w $main() {\n@start", *checks, "    ret 0\n}\n"]
    return "\n".join(il), "\n".join([C_PRELUDE, *(line for case in cases for line in case.c()), ""])
