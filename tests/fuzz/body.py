"""The state of the generator within one function, and the rules that keep a random program well defined.

- Every variable and every byte of memory is written before it is read.
- A pointer has `REACH` bytes ahead of it in an *arena*, which holds integers of any width at any alignment. Addresses
  are never observed as numbers.
- The bits of a NaN differ between machines, so a float is seen as an integer only through `bits_of`.
- `weight` is how often the current statement may run for each call, and `cost` sums it, which bounds the running time.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from .dice import Dice
from .tree import Part
from .types import Aggregate, Scalar, Type

ARENA = 256
REACH = 192
TABLE_REACH = 48


@dataclass(frozen=True)
class Variable:
    scalar: Scalar
    name: str  # a temporary that is assigned many times, or else an address
    in_memory: bool
    offset: int = 0


@dataclass
class Helper:
    name: str
    result: Type | None
    parameters: list[Type]
    pointers: int = 0  # how many pointer parameters follow those
    variadic: list[Scalar] | None = None
    has_env: bool = False
    has_cell: bool = False  # a datum holds its address, for calls that stay indirect
    is_recursive: bool = False  # its first argument is the depth that remains
    cost: int = 0


@dataclass(frozen=True)
class Counter:
    """A loop's counter, with every value that it takes in the body."""

    base: str
    name: str
    values: list[int]


@dataclass
class Module:
    dice: Dice
    prefix: str  # of each global name, with the sigil
    statements: list[Callable[["Body"], None]]
    simple_statements: list[Callable[["Body"], None]]
    integer_forms: list[Callable[["Body", str, int], str]]
    aggregates: list[Aggregate] = field(default_factory=list)
    variables: list[Variable] = field(default_factory=list)
    arenas: list[str] = field(default_factory=list)
    helpers: list[Helper] = field(default_factory=list)


class Body:
    def __init__(self, module: Module, helper: Helper, budget: int) -> None:
        self.module = module
        self.dice = module.dice
        self.helper = helper
        self.budget = budget
        self.root = Part(helper.name)
        self.entry = Part()  # where fixed slots go
        self.items = self.root.items
        self.first_serial = self.serial = 1000 * len(module.helpers)  # names are unique in the program
        self.weight = 1
        self.cost = 0
        self.depth = 0

        self.variables: list[Variable] = []
        self.pointers: list[Variable] = []
        self.arenas: list[str] = []
        self.records: list[tuple[str, int]] = []  # small slots, reached at constant offsets only; with their sizes
        # These hold what dominates the current statement:
        self.values: list[tuple[str, str]] = []  # type, temporary
        self.computations: list[tuple[str, str]] = []  # type, an instruction that is safe to repeat
        self.counters: list[Counter] = []
        self.exits: list[str] = []  # labels that a statement may jump to

    def emit(self, line: str) -> None:
        self.items.append(line)
        self.cost += self.weight

    def fresh(self, stem: str) -> str:
        self.serial += 1
        return f"{stem}{self.serial}"

    def labels(self, *stems: str) -> list[str]:
        self.serial += 1
        return [f"@{stem}{self.serial}" for stem in stems]

    def let(self, base: str, instruction: str) -> str:
        self.serial += 1
        self.cost += self.weight
        name = f"%t{self.serial}"
        self.items.append(f"{name} ={base} {instruction}")
        return name

    def compute(self, base: str, instruction: str) -> str:
        """As `let`, for a plain number that later code may use, or compute again."""
        name = self.let(base, instruction)
        self.values.append((base, name))
        self.computations.append((base, instruction))
        return name

    def settled(self, base: str, value: str) -> str:
        """In a temporary that is assigned only once, as the operand of a phi must be."""
        return self.let(base, f"copy {value}") if value.startswith("%v") else value

    def here(self) -> str:
        """Starts a block that a phi can name, whatever is later removed before it."""
        label = self.fresh("@from")
        self.emit(label)
        return label

    def slot(self, size: int, alignment: int = 8) -> str:
        name = self.fresh("%slot")
        part = Part(name)
        part.items.append(f"{name} =l alloc{max(alignment, 4)} {size}")
        self.entry.items.append(part)
        return name

    def open(self, defines: str = "") -> tuple[Part, list[str | Part]]:
        """Sends what follows into a new part, until `self.items` is set back to the list that this returns."""
        part, outer = Part(defines), self.items
        outer.append(part)
        self.items = part.items
        return part, outer

    @contextmanager
    def optional(self) -> Iterator[Part]:
        part, outer = self.open()
        part.simpler.append([])
        yield part
        self.items = outer

    @contextmanager
    def scope(self, turns: int = 1) -> Iterator[None]:
        """For code that does not dominate what follows it."""
        lists: list[list[Any]] = [self.values, self.computations, self.counters, self.exits, self.arenas]
        sizes = [len(items) for items in lists]
        weight, self.weight = self.weight, self.weight * max(turns, 1)
        yield
        self.weight = weight
        for items, size in zip(lists, sizes):
            del items[size:]

    def block(self, count: int) -> Part:
        """Random statements. Deep in the function or late in its budget, only those without a body of their own."""
        self.depth += 1
        with self.optional() as block:
            for _ in range(count):
                is_short = self.depth < 4 and self.serial - self.first_serial < 260
                roomy = is_short and self.cost + self.weight * 60 < self.budget
                maker = self.dice.pick(self.module.statements if roomy else self.module.simple_statements)
                with self.optional() as statement:
                    maker(self)
                statement.simpler += [[part] for part in statement.items if isinstance(part, Part) and part.is_block]
        block.is_block = True
        self.depth -= 1
        return block

    def nested_block(self) -> None:
        with self.scope():
            self.block(self.dice.pick((1, 1, 1, 2, 2, 3)))

    def offset(self, address: str, offset: int) -> str:
        if not offset:
            return address
        return self.let("l", f"sub {address}, {-offset}" if self.dice.random() < 0.05 else f"add {address}, {offset}")

    def read(self, variable: Variable) -> str:
        if not variable.in_memory:
            return variable.name
        return self.let(variable.scalar.base, f"{variable.scalar.load} {self.offset(variable.name, variable.offset)}")

    def write(self, variable: Variable, value: str) -> None:
        scalar = variable.scalar
        if variable.in_memory:
            self.emit(f"store{scalar.member} {value}, {self.offset(variable.name, variable.offset)}")
        else:
            self.emit(f"{variable.name} ={scalar.base} {f'ext{scalar.name}' if scalar.size < 4 else 'copy'} {value}")

    def new_variable(self, scalar: Scalar, value: str) -> Variable:
        in_memory = self.dice.chance(0.5)
        variable = Variable(scalar, self.slot(scalar.size, scalar.size) if in_memory else self.fresh("%v"), in_memory)
        self.write(variable, value)
        return variable

    def bits_of(self, base: str, value: str) -> str:
        """As a long; every NaN gives zero."""
        if base in "wl":
            return value if base == "l" else self.let("l", f"ext{self.dice.pick('su')}w {value}")
        bits = self.let("l", f"cast {value}") if base == "d" else self.bits_of("w", self.let("w", f"cast {value}"))
        return self.let("l", f"mul {bits}, {self.let('l', f'co{base} {value}, {value}')}")

    def observe(self, base: str, value: str) -> None:
        self.emit(f"%hash =l add {self.let('l', 'mul %hash, 1099511628211')}, {self.bits_of(base, value)}")
