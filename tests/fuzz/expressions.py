"""Random expressions. Each function emits the instructions and returns the operand that holds the result."""

from collections.abc import Callable

from .body import ARENA, REACH, TABLE_REACH, Body, Counter
from .dice import Dice
from .types import INTEGERS, LONG, SCALARS, WORD, Scalar

Form = Callable[[Body, str, int], str]

BITS = {"w": 32, "l": 64}
INTEGER_CONDITIONS = "eq ne slt sle sgt sge ult ule ugt uge".split()
FLOAT_CONDITIONS = "eq ne lt le gt ge o uo".split()
EXTENSIONS = {"w": "sb ub sh uh".split(), "l": "sb ub sh uh sw uw sw uw".split()}
EDGE_POWERS = {"w": (7, 8, 11, 12, 15, 16, 20, 24, 31, 31, 32), "l": (7, 8, 11, 12, 16, 31, 32, 32, 48, 52, 63, 64)}
FLOATS = "0 -0 1 -1 2 0.5 -2.5 3 0.1 10 1e-3 16777217 2147483648 4294967296 1e19 1e38 1e-40 5e-324 inf -inf nan".split()
DIVISORS = (2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 16, 19, 60, 100, 255, 256, 641, 1000, 65521, 1000000007)


def signed(number: int, bits: int) -> int:
    return (number + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def integer_constant(dice: Dice, base: str) -> int:
    kind = dice.random()
    if kind < 0.45:
        return dice.between(-2, 9)
    if kind < 0.75:
        return signed(dice.pick((1, 1, -1)) * (1 << dice.pick(EDGE_POWERS[base])) + dice.between(-1, 1), 64)
    if kind < 0.87:
        return signed(((1 << dice.between(1, BITS[base])) - 1) << dice.below(BITS[base]), BITS[base])
    return signed(dice.bits(64), 64 if dice.chance(0.1) else BITS[base])


def constant(dice: Dice, base: str) -> str:
    return str(integer_constant(dice, base)) if base in BITS else f"{base}_{dice.pick(FLOATS)}"


def convert(body: Body, base: str, value: str, wanted: str) -> str:
    if base == wanted or (base, wanted) == ("l", "w"):
        return value
    if wanted in BITS:
        return body.bits_of(base, value)
    if base in BITS:
        return body.compute(wanted, f"{body.dice.pick('su')}{base}tof {value}")
    return body.compute(wanted, f"{'exts' if base == 's' else 'truncd'} {value}")


def plain_value(body: Body, base: str, depth: int) -> str:
    dice = body.dice
    kind = dice.random()
    if kind < 0.1:
        return constant(dice, base)
    if kind < 0.22 and body.counters:
        counter = dice.pick(body.counters)
        return convert(body, counter.base, counter.name, base)
    if kind < 0.42 and body.values:
        found, name = dice.pick(body.values[-10:])
        if found == base:
            return name
    variables = body.module.variables if kind > 0.88 or not body.variables else body.variables
    variable = dice.pick(variables)
    for _ in range(3):
        if variable.scalar.base != base:
            variable = dice.pick(variables)
    return convert(body, variable.scalar.base, body.read(variable), base)


def expression(body: Body, base: str, depth: int = 2) -> str:
    """Its value may be anything at all, so a constant can take its place when the program is shrunk."""
    form: Form = plain_value
    if depth > 0 and body.dice.random() >= 0.2:
        form = body.dice.pick(body.module.integer_forms if base in BITS else FLOAT_FORMS)
    part, outer = body.open()
    first = body.serial
    result = form(body, base, depth - 1)
    body.items = outer
    if result.startswith("%t") and int(result[2:]) > first:
        part.simpler += [[f"{result} ={base} copy {number}"] for number in ((1, 0) if base in BITS else [f"{base}_1"])]
    return result


def leaf(body: Body, base: str) -> str:
    return expression(body, base, 0)


def operand(body: Body, base: str, depth: int) -> str:
    return constant(body.dice, base) if body.dice.random() < 0.4 else expression(body, base, depth)


def choose(body: Body, base: str, test: str, yes: Callable[[], str], no: Callable[[], str]) -> str:
    """A diamond that ends in a phi."""
    then, otherwise, join = body.labels("then", "else", "join")
    body.emit(f"jnz {test}, {then}, {otherwise}")
    arrivals = []
    for label, arm in (then, yes), (otherwise, no):
        with body.scope():
            body.emit(label)
            before = body.serial
            value = body.settled(base, arm())
            arrivals.append(f"{label if body.serial == before else body.here()} {value}")
            body.emit(f"jmp {join}")
    body.emit(join)
    return body.let(base, f"phi {', '.join(arrivals)}")


# Addresses


def pointer(body: Body) -> str:
    dice = body.dice
    kind = dice.random()
    if kind < 0.45 and body.pointers:
        return body.read(dice.pick(body.pointers))
    if kind > 0.92:
        return body.let("l", f"loadl {body.module.prefix}shared")
    arena = dice.pick(body.arenas if body.arenas and kind < 0.75 else body.module.arenas)
    return body.offset(arena, dice.pick((0, 0, 0, 0, 1, 4, 8, 16, ARENA - REACH)))


def element(body: Body, start: str, counter: Counter, size: int) -> str:
    """`start[counter + c]`. The counter's values are known, so the index is masked only if they spread too far."""
    dice = body.dice
    bits, index, step = BITS[counter.base], counter.name, dice.pick((0, 0, 0, 0, 1, -1, 2))
    is_signed = counter.base == "l" or dice.chance(0.7)
    values = [signed(v + step, bits) if is_signed else (v + step) % (1 << bits) for v in counter.values] or [0]
    if step:
        index = body.let(counter.base, f"add {index}, {step}")
    if counter.base == "w":
        index = body.let("l", f"ext{'s' if is_signed else 'u'}w {index}")
    low, high = min(values), max(values)
    if (high - low + 1) * size > REACH:
        index, low, high = body.let("l", f"and {index}, 15"), 0, 15
    address = body.let("l", f"add {start}, {body.let('l', f'mul {index}, {size}')}")
    return address if low >= 0 and (high + 1) * size <= REACH else body.offset(address, signed(-low * size, 64))


def address(body: Body, size: int) -> str:
    """Of `size` bytes of integers."""
    dice = body.dice
    kind = dice.random()
    if kind < 0.25 and body.records:
        name, room = dice.pick(body.records)
        if size <= room:
            offset = dice.below(room - size + 1)
            return body.offset(name, offset if dice.chance(0.15) else offset - offset % min(size, 8))
    start = pointer(body)
    if size <= 8 and kind < 0.7 and body.counters:
        return element(body, start, dice.pick(body.counters), size)
    if size <= 8 and kind > 0.8:
        index = body.let("l", f"extuw {body.let('w', f'and {leaf(body, WORD.base)}, 15')}")
        start = body.let("l", f"add {start}, {body.let('l', f'shl {index}, {dice.below(4)}')}")
    return body.offset(start, dice.pick((0, 0, 0, 1, 2, 3, 4, 4, 8, 8, 12, 16, 24)))


def load_instruction(scalar: Scalar, base: str, dice: Dice) -> str:
    return f"load{dice.pick('su')}w" if scalar is WORD and base == "l" else scalar.load


# Integers


def binary(body: Body, base: str, depth: int) -> str:
    left, right = expression(body, base, depth), operand(body, base, depth)
    if body.dice.random() < 0.15:
        left, right = right, left
    return body.compute(base, f"{body.dice.pick(('add', 'add', 'sub', 'mul', 'and', 'or', 'xor'))} {left}, {right}")


def constant_chain(body: Body, base: str, depth: int) -> str:
    """Operations with constants, one on another: what most rewrite rules and known bits are about."""
    dice, value = body.dice, expression(body, base, depth)
    family = dice.pick(("add sub mul", "and or xor", "shl shr sar and", "add mul shl shr sar and or xor")).split()
    for _ in range(dice.between(2, 4)):
        name = dice.pick(family)
        is_shift = name in ("shl", "shr", "sar")
        number = dice.pick((1, 2, 3, 8, 16, 24, 31, 32, dice.below(64))) if is_shift else integer_constant(dice, base)
        value = body.compute(base, f"{name} {value}, {number}")
    return value


def identity(body: Body, base: str, depth: int) -> str:
    """Two operations over the same two operands, as in `(a + b) - a`."""
    dice, names = body.dice, ("add", "sub", "sub", "and", "or", "xor", "mul")
    pair = expression(body, base, depth), operand(body, base, 0)
    inner = body.compute(base, f"{dice.pick(names)} {pair[0]}, {dice.pick(pair)}")
    left, right = dice.shuffled([inner, dice.pick(pair)])
    return body.compute(base, f"{dice.pick(names)} {left}, {right}")


def shift(body: Body, base: str, depth: int) -> str:
    dice = body.dice
    count = str(dice.between(-2, 66)) if dice.chance(0.5) else expression(body, "w", depth)
    if dice.chance(0.2):
        count = body.let("w", f"and {count}, {dice.pick((7, 31, 63))}")
    return body.compute(base, f"{dice.pick(('shl', 'shr', 'sar'))} {operand(body, base, depth)}, {count}")


def bit_field(body: Body, base: str, depth: int) -> str:
    dice, bits = body.dice, BITS[base]
    down = bits - dice.pick((1, 8, 16, 32, dice.between(1, bits)))
    value = body.let(base, f"shl {expression(body, base, depth)}, {dice.pick((down, down, dice.below(bits)))}")
    return body.compute(base, f"{dice.pick(('sar', 'shr'))} {value}, {down}")


def merged_fields(body: Body, base: str, depth: int) -> str:
    """A field put into another value, or the ends of two values side by side. Now and then a near miss."""
    dice, bits = body.dice, BITS[base]
    old, new, position = expression(body, base, depth), leaf(body, base), dice.pick((0, 8, dice.below(bits)))
    mask, miss = (1 << dice.between(1, bits - position)) - 1, dice.pick((0, 0, 0, 0, 1))
    if dice.chance(0.25):
        kept = body.let(base, f"shr {old}, {bits - position + miss}")
    else:
        kept = body.let(base, f"and {old}, {signed(~(mask << position + miss), bits)}")
    steps = [f"and {{}}, {signed(mask, bits)}", f"shl {{}}, {position}", f"and {{}}, {signed(mask << position, bits)}"]
    for step in dice.pick((steps[:2], steps[1:], steps[1:2])):
        new = body.let(base, step.format(new))
    return body.compute(base, f"or {', '.join(dice.shuffled([kept, new]))}")


def product_sum(body: Body, base: str, depth: int) -> str:
    """Often of extended words."""
    dice = body.dice
    factors = [leaf(body, base), operand(body, base, 0)]
    if base == "l":
        sign = dice.pick("su")
        factors = [body.let("l", f"ext{sign}w {f}") if f[0] == "%" and dice.chance(0.8) else f for f in factors]
    terms = dice.shuffled([body.let(base, f"mul {', '.join(factors)}"), expression(body, base, depth)])
    return body.compute(base, f"{dice.pick(('add', 'sub'))} {', '.join(terms)}")


def unary(body: Body, base: str, depth: int) -> str:
    if body.dice.chance(0.25):
        return body.compute(base, f"neg {expression(body, base, depth)}")
    return body.compute(base, f"ext{body.dice.pick(EXTENSIONS[base])} {expression(body, body.dice.pick('wwl'), depth)}")


def comparison(body: Body, base: str, depth: int) -> str:
    dice = body.dice
    compared = dice.pick("wwwwwllsd")
    left, right = expression(body, compared, depth), operand(body, compared, depth)
    if dice.chance(0.15):
        left, right = right, left
    name = dice.pick(INTEGER_CONDITIONS if compared in BITS else FLOAT_CONDITIONS)
    return body.compute(base, f"c{name}{compared} {left}, {right}")


def related_comparison(body: Body, base: str, depth: int) -> str:
    """Another question about operands that were compared before, which a dominating branch may have answered."""
    dice = body.dice
    earlier = [text for _, text in body.computations[-24:] if text.partition(" ")[0][1:-1] in INTEGER_CONDITIONS]
    earlier = [text for text in earlier if text.partition(" ")[0][-1] in BITS]
    if not earlier:
        return comparison(body, base, depth)
    name, left, right = dice.pick(earlier).replace(",", "").split()
    if right[0] != "%":
        right = str(signed(int(right) + dice.between(-1, 1), 64))
    left, right = dice.shuffled([left, right])
    return body.compute(base, f"c{dice.pick(INTEGER_CONDITIONS)}{name[-1]} {left}, {right}")


def joined_comparisons(body: Body, base: str, depth: int) -> str:
    result = comparison(body, base, 0)
    for _ in range(body.dice.pick((1, 1, 2, 5))):
        operands = body.dice.shuffled([result, comparison(body, base, 0)])
        result = body.let(base, f"{body.dice.pick(('and', 'or'))} {', '.join(operands)}")
    return result


def tested_idiom(body: Body, base: str, depth: int) -> str:
    """A quotient, a bit field, a three-way comparison or a `memcmp`, of which only one fact is asked."""
    dice, kind, inner = body.dice, body.dice.below(5), body.dice.pick("wl")
    relation, bound, value = dice.pick(INTEGER_CONDITIONS), 0, expression(body, inner, depth)
    if kind == 0:
        value = body.let(inner, f"sub {body.let(inner, f'and {value}, 31')}, {dice.pick((0, 16))}")
        value = body.let(inner, f"{dice.pick(('div', 'udiv'))} {value}, {dice.pick((3, 4, 7))}")
        bound = dice.between(-2, 3)
    elif kind == 1:
        field = body.let(inner, f"shl {value}, {dice.between(BITS[inner] - 16, BITS[inner] - 1)}")
        shift = f"{dice.pick(('shr', 'sar'))} {field}, {dice.between(BITS[inner] - 4, BITS[inner] - 1)}"
        value = body.let(inner, shift)
    elif kind == 2:
        value = body.let(inner, f"and {body.let(inner, f'shr {value}, {dice.below(BITS[inner])}')}, {dice.below(8)}")
    elif kind == 3:
        other, sign = leaf(body, inner), dice.pick("su")
        sides = [body.let("w", f"c{sign}{order}{inner} {value}, {other}") for order in dice.shuffled(["gt", "lt"])]
        inner, value = "w", body.let("w", f"sub {sides[0]}, {sides[1]}")
    else:
        size = dice.between(1, 17)
        place, twin = address(body, size), body.slot(24)
        body.emit(f"blit {place}, {twin}, {size}")
        body.emit(f"storeb {leaf(body, 'w')}, {body.offset(twin, dice.below(24))}")
        # Later code may vary a computation, and only the sign of this result is defined.
        value = body.let("w", f"call $memcmp(l {place}, l {twin}, l {size})")
        return body.let(base, f"c{dice.pick(('eq', 'ne'))}w {value}, 0")
    return body.compute(base, f"c{relation}{inner} {value}, {bound}")


def common_factor(body: Body, base: str, depth: int) -> str:
    shared = leaf(body, base)
    terms = [body.let(base, f"and {', '.join(body.dice.shuffled([shared, operand(body, base, depth)]))}")
             for _ in range(2)]
    return body.compute(base, f"{body.dice.pick(('or', 'xor'))} {terms[0]}, {terms[1]}")


def condition(body: Body, depth: int = 1) -> str:
    dice = body.dice
    kind = dice.random()
    if kind < 0.2:
        return body.compute("w", f"and {expression(body, 'w', depth)}, {1 << dice.pick((0, 0, 1, 2, 7, 31))}")
    if kind < 0.3:
        return expression(body, dice.pick("wl"), depth)
    if kind < 0.42 and depth >= 0:
        arms = [lambda: condition(body, depth - 1), lambda: dice.pick("01")]
        return choose(body, "w", condition(body, depth - 1), *dice.shuffled(arms))
    return (related_comparison if kind < 0.62 else comparison if kind < 0.95 else joined_comparisons)(body, "w", depth)


def selection(body: Body, base: str, depth: int) -> str:
    dice = body.dice
    if dice.chance(0.6):
        return choose(body, base, condition(body, depth), *[lambda: operand(body, base, depth)] * 2)
    left, right = expression(body, base, depth), operand(body, base, 0)  # a minimum, a maximum or a magnitude
    name = dice.pick(INTEGER_CONDITIONS if base in BITS else FLOAT_CONDITIONS)
    test = body.let("w", f"c{name}{base} {left}, {right}")
    return choose(body, base, test, lambda: body.let(base, f"neg {left}") if dice.chance(0.2) else right, lambda: left)


def division(body: Body, base: str, depth: int) -> str:
    dice = body.dice
    name, dividend = dice.pick(("div", "rem", "udiv", "urem")), expression(body, base, depth)
    if dice.chance(0.65):
        number = dice.pick(DIVISORS) * dice.pick((1, 1, 1, -1)) if dice.chance(0.6) else integer_constant(dice, base)
        return body.compute(base, f"{name} {dividend}, {1 if signed(number, BITS[base]) in (0, -1) else number}")
    divisor = expression(body, base, depth)
    if dice.chance(0.2):
        return body.let(base, f"{name} {dividend}, {body.let(base, f'shl 1, {divisor}')}")
    safe = body.let("w", f"cugt{base} {body.let(base, f'add {divisor}, 1')}, 1")  # neither 0 nor -1
    return choose(body, base, safe, lambda: body.let(base, f"{name} {dividend}, {divisor}"), lambda: dividend)


def tested_multiple(body: Body, base: str, depth: int) -> str:
    """A division behind a test of the dividend's low bits, which may or may not show it to be exact."""
    dice, value = body.dice, expression(body, base, depth)
    if dice.chance(0.7):  # only a negative dividend can round the wrong way
        value = body.let(base, f"or {body.let(base, f'xor {value}, {dice.below(8)}')}, -1024")
    tested = dice.pick((2, 2, 4, 6))
    test = body.let(base, dice.pick((f"rem {value}, {tested}", f"and {value}, {tested - dice.pick((1, 1, 2))}")))
    if dice.chance(0.7):
        test = body.let("w", f"c{dice.pick(('eq', 'ne'))}{base} {test}, {dice.pick((0, 0, 0, 1, 1, 3, -1))}")
    return choose(body, base, test, *[lambda: body.let(base, f"div {value}, {dice.pick((2, 4, 4, 8))}")] * 2)


def field_choice(body: Body, base: str, depth: int) -> str:
    """One of two loads near one address, as in a walk down a tree."""
    dice, counters = body.dice, body.counters
    index = convert(body, counters[-1].base, counters[-1].name, "l") if counters else leaf(body, "l")
    start = body.let("l", f"add {body.module.prefix}table, {body.let('l', f'and {index}, 7')}")
    scalars = [dice.pick(INTEGERS[:4] + [SCALARS[base]]) for _ in range(2)]

    def field() -> str:
        place = body.let("l", f"add {start}, {dice.below(TABLE_REACH - 15)}")
        return body.let(base, f"{dice.pick(scalars).load} {place}")

    return choose(body, base, body.let("w", f"cultl {index}, {leaf(body, 'l')}"), field, field)


def rotation(body: Body, base: str, depth: int) -> str:
    """Now and then a near miss."""
    dice, bits, value = body.dice, BITS[base], expression(body, base, depth)
    total = bits + dice.pick((0, 0, 0, 0, 0, 1, -1, 32))
    if dice.chance(0.7):
        number = dice.below(bits + 1)
        counts = [str(number), str(total - number)]
    else:
        count = leaf(body, "w")
        counts = [count, body.let("w", f"sub {dice.pick((total, 0))}, {count}")]
    up, down = dice.shuffled(counts)
    left = body.let(base, f"shl {value}, {up}")
    right = body.let(base, f"{'sar' if dice.chance(0.1) else 'shr'} {value}, {down}")
    return body.compute(base, f"{dice.pick(('or', 'or', 'xor', 'add'))} {left}, {right}")


def byte_order(dice: Dice, count: int) -> list[int]:
    order = list(range(count))
    return dice.shuffled(order) if dice.chance(0.15) else order[::dice.pick((1, -1))]


def packed_bytes(body: Body, base: str, depth: int) -> str:
    """Bytes of memory or of a value, put together in some order."""
    dice = body.dice
    count = dice.pick((2, 3, 4, 4) if base == "w" else (4, 8, 8))
    from_memory = dice.chance(0.65)
    source = address(body, 8) if from_memory else expression(body, base, depth)
    result = ""
    for index, place in enumerate(byte_order(dice, count)):
        if from_memory:
            byte = body.let(base, f"load{'s' if dice.chance(0.03) else 'u'}b {body.offset(source, index)}")
            if dice.chance(0.02):
                body.emit(f"storeb {index}, {address(body, 1)}")
        else:
            byte = body.let(base, f"and {body.let(base, f'shr {source}, {8 * index}')}, 255")
        byte = body.let(base, f"shl {byte}, {8 * place}") if place else byte
        result = body.let(base, f"or {result}, {byte}") if result else byte
    return result


def load(body: Body, base: str, depth: int) -> str:
    scalar = SCALARS[base] if base not in BITS else body.dice.pick(INTEGERS)
    if scalar is LONG and base == "w":
        return body.compute("l", f"loadl {address(body, 8)}")
    return body.compute(base, f"{load_instruction(scalar, base, body.dice)} {address(body, scalar.size)}")


def table_load(body: Body, base: str, depth: int) -> str:
    """From data that nothing writes."""
    dice, scalar = body.dice, body.dice.pick(INTEGERS[:4] + [SCALARS[base]])
    place = body.offset(f"{body.module.prefix}table", dice.below(TABLE_REACH - 15))
    if dice.chance(0.3):
        place = body.let("l", f"add {place}, {body.let('l', f'and {leaf(body, LONG.base)}, 7')}")
    return body.compute(base, f"{scalar.load} {place}")


def guarded_load(body: Body, base: str, depth: int) -> str:
    """Through a pointer that is null unless the guard holds."""
    test, start = body.let("l", f"cnew {condition(body, 0)}, 0"), pointer(body)
    maybe = choose(body, "l", test, lambda: start, lambda: "0")
    guard = body.let("w", f"cnel {maybe}, 0") if body.dice.chance(0.5) else test
    return choose(body, base, guard, lambda: body.let(base, f"load{base} {maybe}"), lambda: constant(body.dice, base))


def repetition(body: Body, base: str, depth: int) -> str:
    candidates = [instruction for found, instruction in body.computations[-30:] if found == base]
    return body.compute(base, body.dice.pick(candidates)) if candidates else load(body, base, depth)


def from_float(body: Body, base: str, depth: int) -> str:
    dice = body.dice
    source, sign = dice.pick("sd"), dice.pick("su")
    value, limit = expression(body, source, depth), 1 << (BITS[base] - (sign == "s"))
    above = body.let("w", f"cgt{source} {value}, {source}_{-limit if sign == 's' else -1}")
    in_range = body.let("w", f"and {above}, {body.let('w', f'clt{source} {value}, {source}_{limit}')}")
    return choose(body, base, in_range, lambda: body.let(base, f"{source}to{sign}i {value}"), lambda: "7")


# Floats


def float_arithmetic(body: Body, base: str, depth: int) -> str:
    if body.dice.chance(0.1):
        return body.compute(base, f"neg {expression(body, base, depth)}")
    left, right = body.dice.shuffled([expression(body, base, depth), operand(body, base, depth)])
    return body.compute(base, f"{body.dice.pick(('add', 'sub', 'mul', 'div'))} {left}, {right}")


def to_float(body: Body, base: str, depth: int) -> str:
    source = body.dice.pick("wwlsd")
    if body.dice.chance(0.1):
        return body.compute(base, f"cast {expression(body, 'w' if base == 's' else 'l', depth)}")
    return convert(body, source, expression(body, source, depth), base)


INTEGER_FORMS: list[tuple[int, Form]] = [
    (10, binary), (4, constant_chain), (2, identity), (3, shift), (4, unary), (3, comparison), (1, related_comparison),
    (2, selection), (3, division), (1, rotation), (1, packed_bytes), (6, load), (1, guarded_load), (3, repetition),
    (1, from_float), (1, bit_field), (1, table_load), (1, merged_fields), (1, product_sum),
    (1, joined_comparisons), (2, tested_idiom), (1, common_factor), (2, tested_multiple), (1, field_choice),
]
FLOAT_FORMS: list[Form] = [*[float_arithmetic] * 6, to_float, to_float, selection, load, repetition]
