"""Random loops. A counted loop is simulated before it is emitted, so it may wrap in any way that lets it end."""

import operator
from collections.abc import Callable
from dataclasses import dataclass

from .body import REACH, Body, Counter
from .dice import Dice
from .expressions import (BITS, INTEGER_CONDITIONS, condition, element, leaf, load_instruction, operand, pointer,
                          signed)
from .statements import Statement, dispatch, keep
from .types import ANY_SCALAR, INTEGERS, LONG, SCALARS, WORD

EDGES = (1 << 7, 1 << 8, 1 << 15, 1 << 16, 1 << 31, 1 << 31, 1 << 32, 1 << 63, 0)
STEPS = (1, 1, 1, 1, 1, -1, -1, 2, 3, -4, 1 << 29)
MIRRORS = {"lt": "gt", "gt": "lt", "le": "ge", "ge": "le", "eq": "eq", "ne": "ne"}


@dataclass(frozen=True)
class Count:
    """`for (i = start; i CONDITION bound + spread * (0..3); i += step)`, where only the run says which of 0..3."""

    kind: str  # of the counter's variable; a sub-word one wraps early
    start: int
    step: int
    condition: str
    bound: int
    spread: int
    tests_first: bool

    def simulate(self, most_turns: int) -> list[int] | None:
        """The values that the body sees on its longest run, which starts with every shorter one."""
        scalar = SCALARS[self.kind]
        bits, kept = BITS[scalar.base], 8 * scalar.size
        holds = getattr(operator, self.condition[-2:])

        def seen(number: int) -> int:
            return number % (1 << bits) if self.condition[0] == "u" else signed(number, bits)

        def stored(number: int) -> int:
            return number % (1 << kept) if self.kind[0] == "u" else signed(number, kept)

        longest: list[int] = []
        for bound in {seen(self.bound + self.spread * extra) for extra in range(4)}:
            values: list[int] = []
            counter = stored(self.start)
            while holds(seen(counter), bound) or not (values or self.tests_first):
                if len(values) == most_turns:
                    return None
                values.append(counter)
                counter = stored(counter + self.step)
            longest = max(longest, values, key=len)
        return longest


def random_count(dice: Dice, most_turns: int, steps: tuple[int, ...]) -> tuple[Count, list[int]]:
    while True:
        turns, step = max(dice.between(0, most_turns), dice.between(0, most_turns)), dice.pick(steps)
        start = dice.pick((0, 0, 0, 1, -2)) if step > 0 else -step * turns
        if dice.chance(0.25):
            start = dice.pick(EDGES) - step * dice.between(0, turns + 1)
        usual = ("slt", "slt", "ult", "sle", "ne") if step > 0 else ("sgt", "sge", "ugt", "ne")
        name = dice.pick(usual if dice.chance(0.85) else INTEGER_CONDITIONS)
        spread = dice.pick((0, 0, -step, -step, -1, -step * (turns // 3)))
        kind = dice.pick(("ub", "sb", "uh") if dice.chance(0.3 if steps == STEPS else 0.05) else "wwwwwll")
        count = Count(kind, start, step, name, start + step * turns, spread, dice.chance(0.7))
        values = count.simulate(most_turns + 1)
        if values is not None:
            return count, values


def disguised(body: Body, base: str, number: int) -> str:
    """A number that the optimiser cannot know."""
    return body.let(base, f"add {body.let(base, f'load{base} {body.module.prefix}zero')}, {signed(number, 64)}")


def counted(body: Body, most_turns: int, fill: Callable[[Counter], None], is_dense: bool = False) -> None:
    """A dense loop has a short body, so it may be long, and it counts by ones."""
    dice = body.dice
    affordable = (body.budget - body.cost) // (body.weight * (15 if is_dense else 60))
    count, values = random_count(dice, max(2, min(most_turns, affordable)), (1, 1, -1) if is_dense else STEPS)
    scalar = SCALARS[count.kind]
    base, bound = scalar.base, str(signed(count.bound, 64))
    if count.spread:
        extra = body.let(base, f"and {leaf(body, base)}, 3")
        bound = body.let(base, f"add {body.let(base, f'mul {extra}, {count.spread}')}, {bound}")
    if dice.chance(0.3):
        bound = body.let(base, f"add {bound}, {disguised(body, base, 0)}")
    start = disguised(body, base, count.start) if dice.chance(0.25) else str(signed(count.start, 64))
    variable = body.new_variable(scalar, start)
    head, inside, onward, end = body.labels("head", "body", "continue", "break")

    def test(yes: str) -> None:
        name, left, right = count.condition, body.read(variable), bound
        if dice.chance(0.2):
            name, left, right = name[:-2] + MIRRORS[name[-2:]], right, left
        body.emit(f"jnz {body.let('w', f'c{name}{base} {left}, {right}')}, {yes}, {end}")

    with body.scope(len(values)):
        body.emit(head)
        if count.tests_first:
            test(inside)
        body.emit(inside)
        counter = Counter(base, body.read(variable), values)
        body.counters.append(counter)
        if dice.chance(0.2) and not is_dense:  # a bounds check, or a division, that the counter's range may settle
            name = dice.pick((f"cult{base}", f"cult{base}", f"cuge{base}", f"csge{base}", "div", "rem"))
            right = dice.pick((bound, bound, 0, 4)) if name[0] == "c" else dice.pick((3, 4))
            body.observe(base, body.let(base, f"{name} {counter.name}, {right}"))
        body.exits += [onward, end]
        fill(counter)
        body.emit(onward)
        body.write(variable, body.let(base, f"add {body.read(variable)}, {count.step}"))
        if count.tests_first:
            body.emit(f"jmp {head}")
        else:
            test(head)
    body.emit(end)
    if dice.chance(0.3):
        body.observe(base, body.read(variable))


def counted_loop(body: Body) -> None:
    counted(body, body.dice.pick((3, 5, 9, 17)), lambda _: body.nested_block())


def array_loop(body: Body) -> None:
    """What unrolling and vectorising look for: a map, fill, copy, sum or search, over arrays that may overlap."""
    dice = body.dice
    scalar, action = dice.pick(ANY_SCALAR), dice.pick(("map", "map", "map", "fill", "copy", "sum", "sum", "search"))
    if scalar.is_float and action != "sum":  # a float that arithmetic made may be a NaN, which an arena must not hold
        scalar = dice.pick(INTEGERS)
    base = "l" if action == "sum" and not scalar.is_float and dice.chance(0.3) else scalar.base
    arrays, invariant = [pointer(body) for _ in range(3)], operand(body, base, 0)
    total = body.new_variable(SCALARS[base], invariant)
    operations = ("add", "sub", "mul") if scalar.is_float else ("add", "add", "sub", "mul", "and", "or", "xor")

    def fill(counter: Counter) -> None:
        def fetch(array: str) -> str:
            place = element(body, array, counter, scalar.size)
            return body.let(base, f"{load_instruction(scalar, base, dice)} {place}")

        value = invariant if action == "fill" else fetch(arrays[0])
        for _ in range(dice.below(3) if action in ("map", "sum") else 0):
            value = body.let(base, f"{dice.pick(operations)} {value}, {dice.pick((fetch(arrays[1]), invariant))}")
        if action == "sum":
            body.write(total, body.let(base, f"{dice.pick(operations)} {body.read(total)}, {value}"))
        elif action == "search":
            body.write(total, value)
            found = body.let("w", f"ceqw {body.let('w', f'and {value}, 7')}, 0")
            body.emit(f"jnz {found}, {body.exits[-1]}, {body.exits[-2]}")
        else:
            body.emit(f"store{scalar.member} {value}, {element(body, dice.pick(arrays), counter, scalar.size)}")

    counted(body, min(REACH // scalar.size - 4, 40), fill)
    body.observe(base, body.read(total))


def stream_loop(body: Body) -> None:
    """Accesses at `first + counter * scale + c`, an index that may wrap. A turn that is out of reach skips them."""
    dice, scalar = body.dice, body.dice.pick(INTEGERS)
    base, size, arrays = scalar.base, scalar.size, (pointer(body), pointer(body))
    scale = dice.pick((1, 1, 1, 1, 2, 3, -1, -1, 1 << 30, 1 << 31))
    first = dice.pick((0, 1, 5)) if dice.chance(0.6) else dice.pick((1 << 31, 1 << 32)) - dice.between(-2, 12)
    first_name, scale_name = (disguised(body, "w", n) if dice.chance(p) else n for n, p in ((first, 0.7), (scale, 0.2)))
    is_signed, action = dice.chance(0.7), dice.pick(("sum", "sum", "fill", "copy", "recur", "recur"))
    total = body.new_variable(SCALARS[base], invariant := operand(body, base, 0))

    def turn(counter: Counter) -> None:
        def offsets(distance: int) -> list[int]:
            numbers = (value * scale + first + distance for value in counter.values or [0])
            return [size * (signed(n, 32) if is_signed else n % (1 << 32)) for n in numbers]

        distances = (0, -scale if action == "recur" else dice.pick((0, 1, -1, 2, -8)))
        every = offsets(distances[0]) + offsets(distances[1])
        is_within_reach = max(every) - min(every) + size <= REACH
        bias = -min(every) if is_within_reach else REACH // 2 - dice.pick(every)
        index = body.let("w", f"add {body.let('w', f'mul {counter.name}, {scale_name}')}, {first_name}")
        places = []
        for array, distance in zip((arrays[0], arrays[action == "copy" and dice.chance(0.5)]), distances):
            wide = body.let("l", f"ext{'s' if is_signed else 'u'}w {body.let('w', f'add {index}, {distance}')}")
            offset = body.let("l", f"add {body.let('l', f'mul {wide}, {size}')}, {bias}")
            places.append((offset, body.let("l", f"add {array}, {offset}")))
        for offset, _ in () if is_within_reach else places:
            (reached,) = body.labels("reached")
            body.emit(f"jnz {body.let('w', f'culel {offset}, {REACH - size}')}, {reached}, {body.exits[-2]}\n{reached}")
        value = invariant if action == "fill" else body.let(base, f"{scalar.load} {places[1][1]}")
        if action in ("sum", "recur"):
            value = body.let(base, f"add {value}, {body.let(base, f'{scalar.load} {places[0][1]}')}")
        if action == "sum":
            body.write(total, body.let(base, f"add {body.read(total)}, {value}"))
        else:
            body.emit(f"store{scalar.member} {value}, {places[0][1]}")

    counted(body, dice.pick((6, 20, 40)), turn)
    body.observe(base, body.read(total))


def stack_machine(body: Body) -> None:
    """A stack in a large slot, whose pointer goes through helpers and round a loop, which may leave it deeper."""
    dice, prefix = body.dice, body.module.prefix
    top = body.new_variable(LONG, body.slot(dice.pick((128, 80_000)) if body.helper.name.endswith("entry") else 128))

    def push() -> None:
        value = leaf(body, "l")
        body.write(top, body.let("l", f"call {prefix}push(l {body.read(top)}, l {value})"))

    def turn(_: Counter) -> None:
        push()
        body.block(dice.below(2))
        if dice.chance(0.8):
            body.write(top, body.let("l", f"call {prefix}combine(l {body.read(top)})"))

    push()
    push()
    counted(body, 5, turn)
    body.observe("l", body.let("l", f"loadl {body.let('l', f'call {prefix}combine(l {body.read(top)})')}"))


def linked_allocations(body: Body) -> None:
    """Each turn's `alloc` is new memory, so the last turn's is still there to be read."""
    if body.weight > 8:
        return counted_loop(body)
    previous = body.new_variable(LONG, pointer(body))

    def turn(counter: Counter) -> None:
        cell = body.let("l", "alloc8 8")
        body.emit(f"storel {body.bits_of(counter.base, counter.name)}, {cell}")
        if body.dice.chance(0.7):
            body.observe("l", body.let("l", f"loadl {body.read(previous)}"))
            body.write(previous, cell)
        body.observe("w", body.let("w", f"loadw {cell}"))

    counted(body, 4, turn)


def pointer_loop(body: Body) -> None:
    dice, scalar = body.dice, body.dice.pick(INTEGERS)
    start, (head, inside, end) = body.settled("l", pointer(body)), body.labels("head", "body", "break")
    length = body.let("l", f"mul {body.let('l', f'and {operand(body, LONG.base, 0)}, 7')}, {scalar.size}")
    limit = body.let("l", f"add {start}, {length}")
    cursor = body.new_variable(LONG, start)
    with body.scope(7):
        body.emit(head)
        more = body.let("w", f"{dice.pick(('cnel', 'cultl'))} {body.read(cursor)}, {limit}")
        body.emit(f"jnz {more}, {inside}, {end}\n{inside}")
        keep(body, scalar.base, body.compute(scalar.base, f"{scalar.load} {body.read(cursor)}"))
        body.exits.append(end)
        body.block(dice.below(2))
        if dice.chance(0.5):
            body.emit(f"store{scalar.member} {leaf(body, scalar.base)}, {body.read(cursor)}")
        body.write(cursor, body.offset(body.read(cursor), scalar.size))
        body.emit(f"jmp {head}")
    body.emit(end)
    body.observe("l", body.let("l", f"sub {body.read(cursor)}, {start}"))


def phi_loop(body: Body) -> None:
    """Phis that exchange their values on the back edge, and are read after the loop."""
    dice, base = body.dice, body.dice.pick("wwllsd")
    names = [body.fresh("%phi") for _ in range(dice.pick((2, 2, 3, 5, 18)))]
    starts = [body.settled(base, operand(body, base, 0)) for _ in names]
    turns = body.let("w", f"add {body.let('w', f'and {leaf(body, WORD.base)}, 3')}, 1")
    (head, latch, end), before = body.labels("head", "latch", "break"), body.here()
    changed, left, remaining = body.fresh("%changed"), body.fresh("%left"), body.fresh("%remaining")
    body.emit(f"{head}\n{left} =w phi {before} {turns}, {latch} {remaining}")
    for name, start, following in zip(names, starts, dice.shuffled([changed, *names[1:]])):
        body.emit(f"{name} ={base} phi {before} {start}, {latch} {following}")
    body.values += [(base, name) for name in names]
    with body.scope(4):
        body.block(dice.below(2))
        body.emit(f"{changed} ={base} add {names[0]}, {operand(body, base, 0)}")
    body.emit(f"{latch}\n{remaining} =w sub {left}, 1\njnz {remaining}, {head}, {end}\n{end}")
    for name in names[:5]:
        body.observe(base, name)


def state_machine(body: Body) -> None:
    """States that go to each other directly, which is irreducible, or through a switch, as an interpreter's do."""
    dice = body.dice
    states, (centre, end) = [body.fresh("@state") for _ in range(dice.between(2, 4))], body.labels("dispatch", "break")
    fuel, current = body.new_variable(WORD, str(dice.between(2, 8))), body.new_variable(WORD, "0")
    body.emit(f"jnz {condition(body, 0)}, {centre}, {dice.pick(states)}\n{centre}")
    dispatch(body, "w", body.read(current), list(enumerate(states)), end)
    for state in states:
        with body.scope(8):
            (fuelled,) = body.labels("fuelled")
            body.emit(state)
            body.write(fuel, body.let("w", f"sub {body.read(fuel)}, 1"))
            body.emit(f"jnz {body.read(fuel)}, {fuelled}, {end}\n{fuelled}")
            body.exits += [end, dice.pick(states)]
            body.block(1)
            if dice.chance(0.5):
                body.emit(f"jnz {condition(body, 0)}, {dice.pick(states)}, {dice.pick(states)}")
            else:
                body.write(current, str(dice.below(len(states))) if dice.chance(0.6) else body.let("w", "and %hash, 3"))
                body.emit(f"jmp {centre}")
    body.emit(end)


LOOPS: list[tuple[int, Statement]] = [
    (6, counted_loop), (3, array_loop), (1, pointer_loop), (1, phi_loop), (1, state_machine), (1, stack_machine),
    (1, linked_allocations), (3, stream_loop),
]
