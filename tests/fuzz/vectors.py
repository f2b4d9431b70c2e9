"""Loops for the vectoriser: element-wise arithmetic of mixed widths, over arrays that may overlap each other, the
cells that the loop reads, and its bound."""

from collections.abc import Callable

from .body import REACH, Body, Counter
from .expressions import BITS, EXTENSIONS, INTEGER_CONDITIONS, choose, constant, element, operand, pointer, signed
from .loops import counted, disguised
from .statements import Statement
from .types import SCALARS, Scalar

NUMBERS = (0, 1, 2, 3, 5, 7, 10, 15, 24, 97, 127, 128, 255, 256, 32767, 32768, 65535, -1, -3, -128, -32768)
COUNTS = (1, 1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 24, 31, 33)
ELEMENTS = ("ub sb", "ub", "ub sb uh sh", "sh uh", "w", "w w sh ub", "w uh sb", "l", "l w", "l w sh uh")


class Turn:
    """Emits one turn's expressions, of the integer type `base`."""

    def __init__(self, body: Body) -> None:
        self.body, self.dice = body, body.dice
        self.scalars = [SCALARS[name] for name in self.dice.pick(ELEMENTS).split()]
        self.size = max(scalar.size for scalar in self.scalars)
        self.base = "l" if self.size == 8 or self.dice.chance(0.07) else "w"
        self.float = SCALARS["d" if self.base == "l" else "s"]
        self.arrays = [body.settled("l", pointer(body)) for _ in range(self.dice.between(1, 3))]
        self.invariants = [body.settled(self.base, operand(body, self.base, 0)) for _ in range(2)]
        self.counter = Counter("w", "0", [])
        self.made: list[str] = []

    def let(self, instruction: str) -> str:
        return self.body.let(self.base, instruction)

    def place(self, scalar: Scalar) -> str:
        return element(self.body, self.dice.pick(self.arrays), self.counter, scalar.size)

    def cell(self) -> str:
        return self.body.offset(self.dice.pick(self.arrays), self.dice.pick((0, 4, 16, 60, 130, REACH - 8)))

    def leaf(self) -> str:
        kind, scalar = self.dice.random(), self.dice.pick(self.scalars)
        load = f"load{self.dice.pick('su')}w" if scalar.name == "w" else scalar.load
        if kind < 0.2 and self.made:
            return self.dice.pick(self.made)
        if kind < 0.3:
            return self.dice.pick(self.invariants)
        if kind < 0.36 and BITS[self.counter.base] >= BITS[self.base]:
            return self.counter.name
        return self.let(f"{load} {self.cell() if kind > 0.93 else self.place(scalar)}")

    def side(self, depth: int) -> str:
        return str(self.dice.pick(NUMBERS)) if self.dice.chance(0.4) else self.integer(depth)

    def integer(self, depth: int) -> str:
        if depth <= 0:
            return self.leaf()
        dice, base, left = self.dice, self.base, self.integer(depth - self.dice.between(1, 2))
        kind = dice.random()
        if kind < 0.4:
            result = self.let(f"{dice.pick('add add sub mul and or xor'.split())} {left}, {self.side(depth - 1)}")
        elif kind < 0.55:
            result = self.let(f"{dice.pick(('shl', 'shr', 'sar'))} {left}, {dice.pick(COUNTS)}")
        elif kind < 0.59:
            count = dice.between(1, BITS[base] - 1)
            result = self.let(f"or {self.let(f'shl {left}, {count}')}, {self.let(f'shr {left}, {BITS[base] - count}')}")
        elif kind < 0.67:
            result = self.let(f"{dice.pick(['neg', *('ext' + name for name in EXTENSIONS[base])])} {left}")
        elif kind < 0.74:
            result = self.let(f"c{dice.pick(INTEGER_CONDITIONS)}{base} {left}, {self.side(depth - 1)}")
        elif kind < 0.84:
            result = self.extreme(base, left, self.side(depth - 1))
        elif kind < 0.94:
            other = self.side(depth - 1)
            result = choose(self.body, base, self.test(), lambda: left, lambda: other)
        else:
            small = self.body.let(self.float.base, f"swtof {self.let(f'extsh {left}')}")
            scaled = self.body.let(self.float.base, f"mul {small}, {self.float.base}_{dice.pick((0.3, -2.5))}")
            result = self.let(f"{self.float.base}tosi {scaled}")
        self.made.append(result)
        return result

    def compare(self, base: str, left: str, right: str) -> str:
        names = INTEGER_CONDITIONS if base in BITS else "eq ne lt lt le gt gt ge".split()
        return self.body.let("w", f"c{self.dice.pick(names)}{base} {left}, {right}")

    def test(self) -> str:
        if self.dice.chance(0.2):
            return self.body.let("w", f"and {self.leaf()}, {self.dice.pick((1, 256, 0x10004, -1))}")
        return self.compare(self.base, self.leaf(), self.side(0))

    def extreme(self, base: str, one: str, other: str) -> str:
        test = self.compare(base, *self.dice.shuffled([one, other]))
        return choose(self.body, base, test, lambda: one, lambda: other)

    def real(self, depth: int) -> str:
        dice, base = self.dice, self.float.base
        kind = dice.random()
        if depth <= 0:
            if kind < 0.25:
                return self.body.let(base, f"{dice.pick('ssu')}{self.base}tof {self.leaf()}")
            return self.body.let(base, f"load{base} {self.cell() if kind > 0.9 else self.place(self.float)}")
        left, right = self.real(depth - 1), constant(dice, base) if dice.chance(0.3) else self.real(depth - 2)
        if kind < 0.3:
            return self.extreme(base, left, right)
        operation = dice.pick("add sub mul div".split())
        return self.body.let(base, f"neg {left}" if kind < 0.4 else f"{operation} {left}, {right}")

    def store(self) -> None:
        if self.size == self.float.size and self.dice.chance(0.3):
            scalar, base, number = self.float, self.float.base, self.real(self.dice.between(0, 2))
            is_number = self.body.let("w", f"ceq{base} {number}, {number}")  # an arena must not get a NaN's bits
            value = choose(self.body, base, is_number, lambda: number, lambda: f"{base}_0")
        else:
            scalar, value = self.dice.pick(self.scalars), self.integer(self.dice.between(0, 3))
        self.body.emit(f"store{scalar.member} {value}, {self.place(scalar)}")

    def gather(self, total: str, operation: str) -> str:
        term = self.integer(self.dice.between(0, 2))
        if operation == "extreme":
            return self.extreme(self.base, total, term)
        step = f"{operation} {total}, {term}"
        if self.dice.chance(0.25):
            return choose(self.body, self.base, self.test(), lambda: self.let(step), lambda: total)
        return self.let(step)


def check_bounds(turn: Turn) -> None:
    """A test of the counter that leaves the loop, sooner or later or never."""
    body, dice, counter = turn.body, turn.dice, turn.counter
    near = signed(dice.pick([*counter.values[-12:], *counter.values[:1], 0]) + dice.pick((0, 0, 1, 9, -9, 50)), 64)
    index = body.let(counter.base, f"add {counter.name}, {dice.pick((0, 0, 0, 0, 1, -1, -4))}")
    limit = dice.pick((near, disguised(body, counter.base, near), body.let(counter.base, f"loadub {turn.cell()}")))
    name = dice.pick(("ult", "ult", "ult", "slt", "ne", *INTEGER_CONDITIONS))
    (passed,) = body.labels("passed")
    body.emit(f"jnz {body.let('w', f'c{name}{counter.base} {index}, {limit}')}, {passed}, {body.exits[-1]}\n{passed}")


def bounded_by_cell(turn: Turn, fill: Callable[[Counter], None]) -> None:
    """`for (i = 0; i < (*cell & mask); i++)`, where the body may write to the cell and may use the bound."""
    body, mask = turn.body, 128 // turn.size - 1 & 63
    index, cell = body.new_variable(SCALARS["w"], "0"), turn.cell()
    head, inside, end = body.labels("head", "body", "break")
    body.emit(f"storeb {mask - body.dice.below(4)}, {cell}")
    with body.scope(mask):
        body.emit(head)
        bound = body.let(turn.base, f"and {body.let(turn.base, f'loadub {cell}')}, {mask}")
        body.emit(f"jnz {body.let('w', f'csltw {body.read(index)}, {bound}')}, {inside}, {end}\n{inside}")
        turn.made.append(bound)
        body.exits.append(end)
        fill(Counter("w", body.read(index), list(range(mask))))
        body.write(index, body.let("w", f"add {body.read(index)}, 1"))
        body.emit(f"jmp {head}")
    body.emit(end)
    body.observe("w", body.read(index))


def vector_loop(body: Body) -> None:
    dice, turn = body.dice, Turn(body)
    stores = dice.pick((0, 1, 1, 1, 2))
    gathered = dice.pick((0, 0, 0, 0, 1)) + (not stores)
    totals = [body.new_variable(SCALARS[turn.base], operand(body, turn.base, 0)) for _ in range(gathered)]

    def fill(counter: Counter) -> None:
        turn.counter = counter
        for total in dice.shuffled([*totals, *[None] * stores]):
            if dice.chance(0.25):
                check_bounds(turn)
            if total is None:
                turn.store()
                continue
            operation = dice.pick("add add add sub and or xor extreme extreme".split())
            for _ in range(dice.pick((1, 1, 1, 2))):
                body.write(total, turn.gather(body.settled(turn.base, body.read(total)), operation))
            if dice.chance(0.1):  # a partial result that is used is no reduction
                turn.made.append(body.settled(turn.base, body.read(total)))

    if dice.chance(0.25) and body.weight < 8:
        bounded_by_cell(turn, fill)
    else:
        counted(body, min(REACH // turn.size - 4, 70), fill, is_dense=True)
    for total in totals:
        body.observe(turn.base, body.read(total))


VECTOR_LOOPS: list[tuple[int, Statement]] = [(6, vector_loop)]
