"""Scalar kinds and random aggregate types, laid out as in both IL and C."""

from dataclasses import dataclass

from .dice import Dice


@dataclass(frozen=True)
class Scalar:
    name: str  # as a parameter's type
    base: str  # the type of the temporary that holds one
    size: int
    member: str  # as a member's type, and the suffix of its store
    c: str

    @property
    def load(self) -> str:
        return f"load{self.name}"

    @property
    def is_float(self) -> bool:
        return self.base in "sd"

    @property
    def alignment(self) -> int:
        return self.size


SCALARS = {
    scalar.name: scalar
    for scalar in [
        Scalar("sb", "w", 1, "b", "signed char"),
        Scalar("ub", "w", 1, "b", "unsigned char"),
        Scalar("sh", "w", 2, "h", "short"),
        Scalar("uh", "w", 2, "h", "unsigned short"),
        Scalar("w", "w", 4, "w", "int"),
        Scalar("l", "l", 8, "l", "long long"),
        Scalar("s", "s", 4, "s", "float"),
        Scalar("d", "d", 8, "d", "double"),
    ]
}
WORD, LONG, SINGLE, DOUBLE = (SCALARS[name] for name in "wlsd")
ANY_SCALAR = [*SCALARS.values(), WORD, WORD, WORD, LONG, LONG, LONG, DOUBLE]
INTEGERS = [scalar for scalar in ANY_SCALAR if not scalar.is_float]


@dataclass(frozen=True)
class Leaf:
    offset: int
    scalar: Scalar
    path: str  # in C, from the aggregate


@dataclass(frozen=True)
class Aggregate:
    name: str  # with its sigil
    size: int
    alignment: int
    leaves: list[Leaf]  # of a union, those of its largest variant
    il_definition: str
    c_definition: str

    @property
    def member(self) -> str:
        return self.name

    @property
    def c(self) -> str:
        return self.name[1:]


Type = Scalar | Aggregate
Members = list[tuple[Type, int]]  # each with its count


def round_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


def leaves_of(kind: Type) -> list[Leaf]:
    return kind.leaves if isinstance(kind, Aggregate) else [Leaf(0, kind, "")]


def lay_out(members: Members, prefix: str) -> tuple[int, list[Leaf]]:
    end, leaves = 0, []
    for number, (kind, count) in enumerate(members):
        end = round_up(end, kind.alignment)
        for index in range(count):
            path = f"{prefix}.m{number}" + (f"[{index}]" if count > 1 else "")
            leaves += [Leaf(end + leaf.offset, leaf.scalar, path + leaf.path) for leaf in leaves_of(kind)]
            end += kind.size
    return end, leaves


def il_members(members: Members) -> str:
    return "{ " + ", ".join(kind.member + (f" {count}" if count > 1 else "") for kind, count in members) + " }"


def c_members(members: Members) -> str:
    fields = (f"{kind.c} m{n}{f'[{count}]' if count > 1 else ''};" for n, (kind, count) in enumerate(members))
    return "{ " + " ".join(fields) + " }"


def random_members(dice: Dice, earlier: list[Aggregate]) -> Members:
    """Mostly few and small, and often all floats: that is where calling conventions have their special cases."""
    scalars = dice.pick([ANY_SCALAR, ANY_SCALAR, [SINGLE], [DOUBLE], [SINGLE, DOUBLE, WORD], INTEGERS[:4]])
    nestable = [aggregate for aggregate in earlier if aggregate.size <= 32]
    members: Members = []
    for _ in range(dice.pick((1, 1, 2, 2, 2, 2, 3, 3, 4, 5))):
        kind: Type = dice.pick(nestable) if nestable and dice.chance(0.15) else dice.pick(scalars)
        members.append((kind, dice.pick((2, 2, 3, 4, 7)) if dice.chance(0.15) else 1))
    return members


def random_aggregate(dice: Dice, name: str, earlier: list[Aggregate]) -> Aggregate:
    variants = [random_members(dice, earlier) for _ in range(dice.between(2, 3) if dice.chance(0.2) else 1)]
    is_union = len(variants) > 1
    layouts = [lay_out(members, f".v{number}" if is_union else "") for number, members in enumerate(variants)]
    end, leaves = max(layouts, key=lambda layout: layout[0])
    alignment = max(kind.alignment for members in variants for kind, _ in members)
    if is_union:
        il = "{ " + " ".join(map(il_members, variants)) + " }"
        c = "union { " + " ".join(f"struct {c_members(v)} v{number};" for number, v in enumerate(variants)) + " }"
    else:
        il, c = il_members(variants[0]), "struct " + c_members(variants[0])
    if dice.chance(0.05):
        # On the first member, since AAPCS64 ignores an alignment that is given to the type as a whole.
        alignment, il, c = 16, f"align 16 {il}", c.replace("{ ", "{ _Alignas(16) ", 1)
    size = round_up(end, alignment)
    return Aggregate(f":{name}", size, alignment, leaves, f"type :{name} = {il}", f"typedef {c} {name};")
