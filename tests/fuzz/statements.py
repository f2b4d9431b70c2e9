"""Random statements: assignments, stores, calls and branches."""

from collections.abc import Callable

from .body import ARENA, REACH, Body, Helper, Variable
from .expressions import (BITS, address, byte_order, choose, condition, constant, convert, expression, integer_constant,
                          leaf, operand, pointer, signed)
from .types import ANY_SCALAR, DOUBLE, INTEGERS, LONG, WORD, Aggregate, Scalar, Type

Statement = Callable[[Body], None]
MAXIMUM_DEPTH = 3  # of a recursion


def any_variable(body: Body) -> Variable:
    return body.dice.pick(body.variables if body.variables and body.dice.chance(0.85) else body.module.variables)


def keep(body: Body, base: str, value: str) -> None:
    if body.dice.chance(0.5):
        body.observe(base, value)
    else:
        variable = any_variable(body)
        body.write(variable, convert(body, base, value, variable.scalar.base))


def assignment(body: Body) -> None:
    variable = any_variable(body)
    base = variable.scalar.base
    value = expression(body, base)
    if body.dice.chance(0.5):
        value = body.let(base, f"{body.dice.pick(('add', 'sub'))} {body.read(variable)}, {value}")
    body.write(variable, value)


def observation(body: Body) -> None:
    base = body.dice.pick("wwwwlllsd")
    body.observe(base, expression(body, base, body.dice.between(1, 3)))


def store(body: Body) -> None:
    dice = body.dice
    scalar = dice.pick(INTEGERS)
    place, value = address(body, scalar.size), operand(body, scalar.base, 1)
    if dice.chance(0.35):
        old = body.compute(scalar.base, f"{scalar.load} {place}")
        value = body.let(scalar.base, f"{dice.pick(('add', 'sub', 'and', 'or', 'xor'))} {old}, {value}")
    if scalar.size >= 4 and dice.chance(0.1):
        as_float = "s" if scalar is WORD else "d"
        body.emit(f"store{as_float} {body.let(as_float, f'cast {value}')}, {place}")
    else:
        body.emit(f"store{scalar.member} {value}, {place}")


def unpacked_bytes(body: Body) -> None:
    dice = body.dice
    base = dice.pick("wl")
    start, value = address(body, 8), operand(body, base, 1)
    for index, place in enumerate(byte_order(dice, dice.pick((2, 4, BITS[base] // 8)))):
        body.emit(f"storeb {body.let(base, f'shr {value}, {8 * place}')}, {body.offset(start, index)}")
        if dice.chance(0.04):
            body.observe("w", body.let("w", f"loaduh {address(body, 2)}"))


def copy(body: Body) -> None:
    """A copy that might overlap goes through a slot of its own, or is a `memmove`."""
    dice = body.dice
    size = dice.pick((1, 2, 3, 4, 7, 8, 8, 12, 16, 16, 24, 31, 32, 65, 128))
    source, destination = address(body, size), address(body, size)
    kind = dice.random()
    if kind < 0.15:
        returned = body.let("l", f"call $memset(l {destination}, w {operand(body, 'w', 0)}, l {size})")
        if dice.chance(0.3):
            body.emit(f"storeb 1, {returned}")
    elif kind < 0.25 and size <= 32:
        unit, member = dice.pick([pair for pair in ((1, "b"), (2, "h"), (4, "w")) if size % pair[0] == 0])
        for offset in range(0, size, unit):  # upwards, even where the two overlap
            part = body.let("w", f"loadu{member} {body.offset(source, offset)}")
            body.emit(f"store{member} {part}, {body.offset(destination, offset)}")
    elif kind < 0.35:
        body.emit(f"call $memmove(l {destination}, l {source}, l {size})")
    else:
        between = body.slot(size)
        for start, end in (source, between), (between, destination):
            body.emit(f"blit {start}, {end}, {size}" if kind < 0.8 else f"call $memcpy(l {end}, l {start}, l {size})")


def pointer_assignment(body: Body) -> None:
    if not body.pointers:
        return store(body)
    kind = body.dice.random()
    if kind < 0.3:
        value = choose(body, "l", condition(body, 0), *[lambda: pointer(body)] * 2)
    elif kind < 0.5:
        arguments = f"w {leaf(body, 'w')}, l {pointer(body)}, l {pointer(body)}"
        value = body.let("l", f"call {body.module.prefix}pick({arguments})")
    else:
        value = pointer(body)
    body.write(body.dice.pick(body.pointers), value)


def access_by_call(body: Body) -> None:
    """How front ends spell `volatile`, and the way that a variable's address gets out and comes back."""
    variable = any_variable(body)
    place = body.offset(variable.name, variable.offset) if variable.in_memory and variable.scalar is WORD else None
    place = place or address(body, 4)
    if body.dice.chance(0.5):
        body.emit(f"call {body.module.prefix}put(l {place}, w {operand(body, 'w', 1)})")
    else:
        keep(body, "w", body.let("w", f"call {body.module.prefix}get(l {place})"))


# Calls


def filled(body: Body, aggregate: Aggregate, value: Callable[[str], str]) -> str:
    slot = body.slot(aggregate.size, aggregate.alignment)
    values = {base: value(base) for base in sorted({leaf.scalar.base for leaf in aggregate.leaves})}
    for number, part in enumerate(aggregate.leaves):
        base = part.scalar.base
        varied = body.let(base, f"add {values[base]}, {number if base in BITS else f'{base}_{number}'}")
        body.emit(f"store{part.scalar.member} {varied}, {body.offset(slot, part.offset)}")
    return slot


def aggregate_value(body: Body, aggregate: Aggregate, value: Callable[[str], str]) -> str:
    """A new one, a parameter passed on, or one that lies in memory which the receiver may change."""
    kind, parameters = body.dice.random(), body.helper.parameters
    if kind < 0.3 and aggregate in parameters:
        return f"%a{parameters.index(aggregate)}"
    return address(body, aggregate.size) if kind < 0.5 else filled(body, aggregate, value)


def argument(body: Body, kind: Type) -> str:
    if isinstance(kind, Scalar):
        return f"{kind.name} {operand(body, kind.base, body.dice.below(2))}"
    return f"{kind.name} {aggregate_value(body, kind, lambda base: leaf(body, base))}"


def emit_call(body: Body, helper: Helper, depth: str = "") -> str:
    """Returns the temporary that holds the result as it came, if there is one."""
    dice = body.dice
    arguments = [f"env {leaf(body, 'l')}"] if helper.has_env else []
    if helper.is_recursive:
        arguments.append("w " + (depth or body.let("w", f"and {operand(body, 'w', 0)}, {MAXIMUM_DEPTH}")))
    arguments += [argument(body, kind) for kind in helper.parameters]
    arguments += [f"l {pointer(body)}" for _ in range(helper.pointers)]
    if helper.variadic is not None:
        arguments += ["...", *(argument(body, kind) for kind in helper.variadic)]
    elif dice.chance(0.03):  # one more than the callee takes, which C allows
        arguments.append(argument(body, dice.pick((WORD, DOUBLE))))
    callee = helper.name
    if helper.has_cell and dice.chance(0.7):
        callee = body.let("l", f"loadl {callee}.address" if dice.chance(0.8) else f"copy {callee}")
    body.cost += body.weight * helper.cost
    instruction = f"call {callee}({', '.join(arguments)})"
    if helper.result:
        return body.let(helper.result.name, instruction)
    body.emit(instruction)
    return ""


def affordable(body: Body) -> list[Helper]:
    return [helper for helper in body.module.helpers if body.cost + body.weight * helper.cost < body.budget]


def keep_result(body: Body, kind: Type | None, result: str) -> None:
    if isinstance(kind, Scalar):
        keep(body, kind.base, body.let("w", f"ext{kind.name} {result}") if kind.size < 4 else result)
    elif kind:
        for part in body.dice.shuffled(kind.leaves)[:4]:
            body.observe(part.scalar.base, body.read(Variable(part.scalar, result, True, part.offset)))


def call(body: Body) -> None:
    helpers = affordable(body)
    if not helpers:
        return assignment(body)
    helper = body.dice.pick(helpers)
    keep_result(body, helper.result, emit_call(body, helper))


# Statements with bodies


def branch(body: Body) -> None:
    then, otherwise, join = body.labels("then", "else", "join")
    has_else = body.dice.chance(0.4)
    body.emit(f"jnz {condition(body)}, {then}, {otherwise if has_else else join}\n{then}")
    body.nested_block()
    if has_else:
        body.emit(f"jmp {join}\n{otherwise}")
        body.nested_block()
    body.emit(join)


def partly_assigned(body: Body) -> None:
    """A variable that has a value on some paths only, and is read on those."""
    scalar = body.dice.pick(ANY_SCALAR)
    test = body.let("w", f"copy {condition(body, 0)}")
    assign, between, use, join = body.labels("assign", "between", "use", "join")
    with body.scope():
        body.emit(f"jnz {test}, {assign}, {between}\n{assign}")
        variable = body.new_variable(scalar, expression(body, scalar.base, 1))
    body.emit(between)
    body.nested_block()
    body.emit(f"jnz {test}, {use}, {join}\n{use}")
    body.observe(scalar.base, body.read(variable))
    body.emit(join)


def short_circuit(body: Body) -> None:
    """A branch on the phi that `&&` and `||` leave, which is sometimes used again."""
    dice, (join, then, after) = body.dice, body.labels("join", "then", "after")
    arrivals = []
    with body.scope():
        for _ in range(dice.between(1, 3)):
            test, (onward,) = condition(body, 0), body.labels("onward")
            arrivals.append(f"{body.here()} {dice.pick((0, 0, 1, 1, 256))}")
            body.emit(f"jnz {test}, {', '.join(dice.pick(((join, onward), (onward, join))))}\n{onward}")
        last = body.settled("w", condition(body, 0))
        arrivals.append(f"{body.here()} {last}")
    body.emit(join)
    truth = body.let("w", f"phi {', '.join(arrivals)}")
    test = body.let("w", dice.pick(("copy #", "extub #", "ceqw #, 0")).replace("#", truth))
    body.emit(f"jnz {test}, {then}, {after}")
    body.emit(then)
    body.nested_block()
    body.emit(after)
    if dice.chance(0.2):
        body.observe("w", truth)


def merged_slots(body: Body) -> None:
    """A choice between records, made by merging their addresses. A record may change before it is read."""
    dice, size = body.dice, 16
    records = []

    def record() -> str:
        records.append(body.slot(size))
        body.emit(f"blit {address(body, size)}, {records[-1]}, {size}")
        return records[-1]

    def source() -> str:
        return address(body, size) if dice.chance(0.15) else record()

    first = record()
    merged = choose(body, "l", condition(body, 0), lambda: first, source)
    if dice.chance(0.4):
        inner = merged
        merged = choose(body, "l", condition(body, 0), source, lambda: inner)
    for _ in range(dice.between(1, 3)):
        if dice.chance(0.3):
            target = dice.pick([*records, merged] if dice.chance(0.7) else [address(body, size)])
            body.emit(f"storew {operand(body, 'w', 0)}, {body.offset(target, dice.pick((0, 4, 8)))}")
        if dice.chance(0.3):
            body.nested_block()
        load = f"load{dice.pick(('l', 'uw', 'sb'))} {body.offset(merged, dice.pick((0, 4, 8)))}"
        body.observe("l", body.let("l", load))


def early_exit(body: Body) -> None:
    """A `break`, `continue` or `return`. Mostly a rare one, so that the code after it runs too."""
    if not body.exits:
        return assignment(body)
    dice, (onward,) = body.dice, body.labels("onward")
    test = condition(body) if dice.chance(0.3) else body.let("w", f"ceqw {body.let('w', 'and %hash, 7')}, 3")
    body.emit(f"jnz {test}, {dice.pick(body.exits[-3:])}, {onward}\n{onward}")


def dispatch(body: Body, base: str, value: str, cases: list[tuple[int, str]], default: str) -> None:
    """A switch as front ends lower it: a chain of equalities, or a search tree in signed or unsigned order."""
    style = body.dice.pick(("chain", "ult", "ult", "slt"))

    def order(case: tuple[int, str]) -> int:
        return signed(case[0], BITS[base]) if style == "slt" else case[0] % (1 << BITS[base])

    def search(cases: list[tuple[int, str]]) -> None:
        if not cases:
            return body.emit(f"jmp {default}")
        middle = 0 if style == "chain" else len(cases) // 2
        number, target = cases[middle]
        unequal, below, above = body.labels("unequal", "below", "above")
        body.emit(f"jnz {body.let('w', f'ceq{base} {value}, {number}')}, {target}, {unequal}\n{unequal}")
        if style != "chain":
            body.emit(f"jnz {body.let('w', f'c{style}{base} {value}, {number}')}, {below}, {above}\n{below}")
            search(cases[:middle])
            body.emit(above)
        search(cases[middle + 1:])

    search(body.dice.shuffled(cases) if style == "chain" else sorted(cases, key=order))


def switch(body: Body) -> None:
    dice = body.dice
    base, span, stride = dice.pick("wwwl"), dice.pick((4, 8, 8, 16)), dice.pick((1, 1, 1, 1, 3, 1000))
    lowest = dice.pick((0, 0, 1, -3, 97, integer_constant(dice, base) - 2))
    source = "%hash" if dice.chance(0.6) else expression(body, base, 1)  # the hash is seldom a constant
    field = body.let(base, f"shr {source}, {dice.pick((0, 0, 3, 8))}")
    value = body.let(base, f"and {field}, {dice.pick((span - 1, span - 1, 2 * span - 1, -1))}")
    value = body.let(base, f"add {body.let(base, f'mul {value}, {stride}')}, {signed(lowest, 64)}")
    arms, (join,) = [body.fresh("@case") for _ in range(dice.between(2, 8))], body.labels("join")
    numbers = [signed(lowest + index * stride, 64) for index in range(span) if dice.chance(0.8)]
    dispatch(body, base, value, [(number, dice.pick(arms)) for number in numbers], arms[-1])

    result, only_constants, arrivals = dice.pick("wwld"), dice.chance(0.4), []
    largest = dice.pick((0, 3, 200, 60_000)) if result in BITS else 0
    for arm in arms:
        with body.scope():
            body.emit(arm)
            if not only_constants:
                body.block(1)
            if arm == arms[-1] or dice.chance(0.8):  # else it falls through
                outcome = constant(dice, result) if only_constants else body.settled(result, operand(body, result, 0))
                if only_constants and largest:
                    outcome = str(dice.between(0, largest) - largest // 3)
                arrivals.append(f"{body.here()} {outcome}")
                body.emit(f"jmp {join}")
    body.emit(join)
    keep(body, result, body.let(result, f"phi {', '.join(arrivals)}"))


def pressure(body: Body) -> None:
    """More values than there are registers, live across other statements."""
    dice = body.dice
    bases = dice.pick(("wl", "wl", "d", "wlsd"))
    seeds = {base: leaf(body, base) for base in bases}
    live = []
    for _ in range(dice.pick((6, 10, 16, 34))):
        base = dice.pick(bases)
        step = dice.between(3, 99)
        seeds[base] = body.let(base, f"mul {seeds[base]}, {step | 1 if base in BITS else f'{base}_1.{step}'}")
        live.append((base, seeds[base]))
    body.values += live
    body.nested_block()
    totals: dict[str, str] = {}
    for base, value in dice.shuffled(live):
        totals[base] = body.let(base, f"sub {value}, {totals[base]}") if base in totals else value
    for base, total in totals.items():
        body.observe(base, total)


def escape(body: Body) -> None:
    """Lends a pointer to every function for a while. Nothing jumps out before it is taken back."""
    shared = f"{body.module.prefix}shared"
    old = body.let("l", f"loadl {shared}")
    body.emit(f"storel {body.dice.pick(body.arenas) if body.arenas else pointer(body)}, {shared}")
    exits, body.exits = body.exits, []
    body.nested_block()
    body.exits = exits
    body.emit(f"storel {old}, {shared}")


def round_trip(body: Body) -> None:
    """A slot whose address gets out only by a store, and comes back by a load that cannot be told to be the same."""
    prefix, slot = body.module.prefix, body.slot(8)
    cell = body.let("l", f"add {prefix}lent, {body.let('l', f'loadl {prefix}zero')}")
    body.emit(f"storel {operand(body, 'l', 0)}, {slot}\nstorel {slot}, {cell}")
    alias = body.let("l", f"loadl {prefix}lent")
    written, read = body.dice.shuffled([slot, alias])
    body.emit(f"storew {operand(body, 'w', 0)}, {written}")
    body.observe("l", body.let("l", f"loadl {read}"))


def inner_arena(body: Body) -> None:
    """A slot with a short life, which may share its space, or memory allocated on the spot."""
    if body.weight <= 8 and body.dice.chance(0.3):
        size = body.let("l", f"add {body.let('l', f'and {operand(body, LONG.base, 0)}, 63')}, {ARENA}")
        arena = body.let("l", f"alloc{body.dice.pick((4, 8, 16))} {size}")
    else:
        arena = body.slot(ARENA)
    body.emit(f"blit {body.dice.pick(body.module.arenas)}, {arena}, {ARENA}")
    with body.scope():
        body.arenas.append(arena)
        body.block(body.dice.between(1, 3)).is_block = False  # it may not do without the blit
    body.observe("l", body.let("l", f"call {body.module.prefix}digest(l {arena}, l {body.dice.pick((32, REACH))})"))
    body.cost += body.weight * 100


SIMPLE_STATEMENTS: list[tuple[int, Statement]] = [
    (8, assignment), (6, observation), (6, store), (1, unpacked_bytes), (2, copy), (2, pointer_assignment),
    (1, access_by_call), (1, round_trip), (6, call), (1, early_exit),
]
COMPOUND_STATEMENTS: list[tuple[int, Statement]] = [
    (6, branch), (3, switch), (1, pressure), (1, escape), (1, inner_arena), (1, partly_assigned),
    (2, short_circuit), (2, merged_slots),
]
