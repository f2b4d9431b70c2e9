"""A whole random program: data, helpers that call only earlier helpers or themselves, and an entry that returns a hash.

Every global name starts with the program's seed, so that many programs can share a module.
"""

from collections.abc import Sequence

from .body import ARENA, Body, Helper, Module, Variable
from .dice import Dice
from .expressions import INTEGER_FORMS, constant, convert, pointer
from .loops import LOOPS
from .statements import (COMPOUND_STATEMENTS, MAXIMUM_DEPTH, SIMPLE_STATEMENTS, affordable, aggregate_value,
                         emit_call, keep_result)
from .tree import Part
from .types import ANY_SCALAR, DOUBLE, LONG, WORD, Aggregate, Scalar, Type, random_aggregate
from .vectors import VECTOR_LOOPS

ENTRY_BUDGET = 20_000  # instructions run, roughly
HELPER_BUDGET = 1_500

# `#` stands for the prefix.
FIXTURES = {
    "zero": "export data #zero = { l 0 }",
    "lent": "export data #lent = { l 0 }",
    "sink": "data #sink = { l 0 }",
    "shared": "data #shared = { l #arena0 }",
    "table": 'data #table = { b "constant\\377" -2 7, h -300 9, z 5, w 70000 -1, d d_0.1, s s_-3, l -8198552921648 }',
    "push": "function l #push(l %top, l %v) {\n@start\n%top =l add %top, 8\nstorel %v, %top\nret %top\n}",
    "combine": "function l #combine(l %top) {\n@start\n%b =l loadl %top\n%top =l sub %top, 8\n%a =l loadl %top\n"
    "%a =l sub %b, %a\nstorel %a, %top\nret %top\n}",
    "get": "function w #get(l %p) {\n@start\n%v =w loadw %p\nret %v\n}",
    "put": "function #put(l %p, w %v) {\n@start\nstorew %v, %p\nret\n}",
    "pick": "function l #pick(w %c, l %a, l %b) {\n@start\n%c =w and %c, 1\njnz %c, @a, @b\n@a\nret %a\n@b\nret %b\n}",
    "digest": "function l #digest(l %p, l %n) {\n@start\n%h =l copy 0\n@loop\n%n =l sub %n, 8\n%a =l add %p, %n\n"
    "%v =l loadl %a\n%h =l mul %h, 1000003\n%h =l add %h, %v\njnz %n, @loop, @end\n@end\nret %h\n}",
}

MAIN = """\
data $format = {{ b "%llx\\n", b 0 }}
export data $programs = {{ {table}l 0 }}
export function w $main() {{
@start
%next =l copy $programs
@loop
%program =l loadl %next
%more =w cnel %program, 0
jnz %more, @run, @end
@run
%hash =l call %program()
call $printf(l $format, ..., l %hash)
%next =l add %next, 8
jmp @loop
@end
ret 0
}}
"""


def main_for(seeds: Sequence[int]) -> str:
    """Prints each program's hash on a line. The calls go through a table, so that none is inlined."""
    return MAIN.format(table="".join(f"l $p{seed}_entry, " for seed in seeds))


def definition(name: str, text: str) -> Part:
    part = Part(name)
    part.items.append(text)
    return part


def make_data(module: Module) -> list[Part]:
    dice, prefix = module.dice, module.prefix
    parts = []
    for number in range(dice.between(1, 2)):
        name = f"{prefix}arena{number}"
        longs = " ".join(str(dice.bits(dice.pick((64, 64, 63, 34, 3)))) for _ in range(ARENA // 8))
        parts.append(definition(name, f"{dice.pick(('', 'export '))}data {name} = {{ l {longs} }}"))
        module.arenas.append(name)
    parts += [definition(prefix + name, text.replace("#", prefix)) for name, text in FIXTURES.items()]
    for number in range(dice.between(2, 5)):
        name, scalar = f"{prefix}global{number}", dice.pick(ANY_SCALAR)
        linkage = dice.pick(("", "", "", "", "export ", "export ", "export ", "thread "))
        parts.append(definition(name, f"{linkage}data {name} = {{ {scalar.member} {constant(dice, scalar.base)} }}"))
        module.variables.append(Variable(scalar, f"thread {name}" if linkage == "thread " else name, True))
    return parts


def random_signature(module: Module, name: str) -> Helper:
    dice = module.dice
    scalars = dice.pick((ANY_SCALAR, ANY_SCALAR, [WORD, LONG], [WORD, LONG], [DOUBLE, DOUBLE, WORD]))

    def kind() -> Type:
        return dice.pick(module.aggregates) if module.aggregates and dice.chance(0.2) else dice.pick(scalars)

    parameters = [kind() for _ in range(dice.pick((0, 1, 1, 2, 2, 2, 3, 4, 7, 12)))]
    helper = Helper(name, None if dice.chance(0.15) else kind(), parameters, dice.pick((0, 0, 1, 1, 2)))
    if module.helpers and dice.chance(0.3):  # makes a tail call possible
        helper.result = dice.pick(module.helpers).result
    feature = dice.random()
    if feature < 0.1:
        helper.variadic = [dice.pick((WORD, LONG, DOUBLE)) for _ in range(dice.pick((0, 1, 3, 12)))]
    helper.has_cell = dice.chance(0.25)
    helper.has_env = 0.1 <= feature < 0.16
    helper.is_recursive = 0.16 <= feature < 0.36
    return helper


def receive(body: Body) -> str:
    """Makes variables of the parameters, and returns the list of them."""
    helper = body.helper
    heading = ["env %env"] * helper.has_env + ["w %depth"] * helper.is_recursive
    if helper.has_env:
        body.observe("l", "%env")
    for number, kind in enumerate(helper.parameters):
        heading.append(f"{kind.name} %a{number}")
        if isinstance(kind, Scalar):
            declare(body, kind, f"%a{number}")
        else:
            leaves = body.dice.shuffled(kind.leaves)[:4]
            body.variables += [Variable(leaf.scalar, f"%a{number}", True, leaf.offset) for leaf in leaves]
    for number in range(helper.pointers):
        heading.append(f"l %p{number}")
        body.pointers.append(declared(body, LONG, f"%p{number}"))
    if helper.variadic is not None:
        heading.append("...")
        arguments = body.slot(32)
        body.emit(f"vastart {arguments}")
        for scalar in helper.variadic:
            declare(body, scalar, body.let(scalar.base, f"vaarg {arguments}"))
    return ", ".join(heading)


def declared(body: Body, scalar: Scalar, value: str) -> Variable:
    part, outer = body.open()
    variable = body.new_variable(scalar, value)
    part.defines, body.items = variable.name, outer
    return variable


def declare(body: Body, scalar: Scalar, value: str) -> None:
    body.variables.append(declared(body, scalar, value))


def declare_locals(body: Body, count: int) -> None:
    dice, module = body.dice, body.module
    for _ in range(count):
        scalar = dice.pick(ANY_SCALAR)
        if dice.chance(0.3):
            declare(body, scalar, constant(dice, scalar.base))
        else:
            source = body.offset(dice.pick(module.arenas), 8 * dice.below(ARENA // 8))
            declare(body, scalar, convert(body, "l", body.let("l", f"loadl {source}"), scalar.base))
    for _ in range(dice.below(count // 2 + 1) if count else 0):
        size = dice.pick((8, 12, 16, 16, 24, 32, ARENA, ARENA))
        slot = body.slot(size)
        body.items.append(definition(slot, f"blit {dice.pick(module.arenas)}, {slot}, {size}"))
        if size == ARENA:
            body.arenas.append(slot)
        else:
            body.records.append((slot, size))
    for _ in range(dice.below(3) if count else 0):
        body.pointers.append(declared(body, LONG, pointer(body)))


def observe_state(body: Body, variables: Sequence[Variable], arenas: Sequence[str]) -> None:
    for variable in variables:
        with body.optional():
            body.observe(variable.scalar.base, body.read(variable))
    for arena in arenas:
        with body.optional():
            body.observe("l", body.let("l", f"call {body.module.prefix}digest(l {arena}, l {ARENA})"))
            body.cost += ARENA


def publish_hash(body: Body) -> None:
    sink = f"{body.module.prefix}sink"
    with body.optional():
        mixed = body.let("l", f"mul {body.let('l', f'loadl {sink}')}, 31")
        body.emit(f"storel {body.let('l', f'add {mixed}, %hash')}, {sink}")


def recurse(body: Body) -> None:
    """In tail position, with an accumulator, or with work after it."""
    helper, kind = body.helper, body.dice.random()
    deeper, bottom = body.labels("deeper", "bottom")
    with body.optional(), body.scope():
        body.emit(f"jnz %depth, {deeper}, {bottom}\n{deeper}")
        if kind < 0.5:
            publish_hash(body)
        result = emit_call(body, helper, body.let("w", "sub %depth, 1"))
        if kind < 0.5:
            body.emit(f"ret {result}")
        elif kind < 0.75 and helper.result in (WORD, LONG):
            name = body.dice.pick(("add", "mul", "sub", "xor"))
            body.emit(f"ret {body.let(helper.result.name, f'{name} {result}, %hash')}")
        else:
            keep_result(body, helper.result, result)
        body.emit(bottom)


def finish(body: Body) -> None:
    dice, result = body.dice, body.helper.result
    twins = [helper for helper in affordable(body) if helper.result == result]
    if twins and dice.chance(0.5):
        publish_hash(body)
        return body.emit(f"ret {emit_call(body, dice.pick(twins))}")
    if result is None:
        publish_hash(body)
        return body.emit("ret")
    folded = body.let("l", f"xor %hash, {body.let('l', 'shr %hash, 29')}")
    if isinstance(result, Aggregate):
        body.emit(f"ret {aggregate_value(body, result, lambda base: convert(body, 'l', folded, base))}")
    else:
        body.emit(f"ret {convert(body, 'l', folded, result.base)}")


def make_function(module: Module, helper: Helper, is_entry: bool) -> Part:
    dice = module.dice
    body = Body(module, helper, ENTRY_BUDGET if is_entry else HELPER_BUDGET)
    body.items += ["@start", body.entry, "%hash =l copy 1"]
    parameters = receive(body)
    is_small = not is_entry and dice.chance(0.5)
    declare_locals(body, 0 if is_small else dice.between(2, 8))
    with body.scope():
        body.exits += [] if is_entry else ["@return"]
        body.depth = 2 if is_small else 0
        body.block(dice.between(0, 2) if is_small else dice.between(3, 7) if is_entry else dice.between(1, 4))
    body.emit("@return")
    observe_state(body, [variable for variable in body.variables if dice.chance(0.85)], body.arenas)
    observe_state(body, [Variable(WORD, name, True, at) for name, size in body.records for at in (0, size - 4)], [])

    if is_entry:
        for callee in module.helpers:  # so that none is dead
            with body.optional():
                keep_result(body, callee.result, emit_call(body, callee))
        observe_state(body, [*module.variables, Variable(LONG, f"{module.prefix}sink", True)], module.arenas)
        body.emit("ret %hash")
    else:
        if helper.is_recursive:
            recurse(body)
        finish(body)
    helper.cost = body.cost * (MAXIMUM_DEPTH + 1 if helper.is_recursive else 1)
    linkage, result = "export " if dice.chance(0.15) else "", f"{helper.result.name} " if helper.result else ""
    body.root.items = [f"{linkage}function {result}{helper.name}({parameters}) {{", *body.root.items, "}"]
    body.root.defines = "" if is_entry else helper.name
    return body.root


NESTING_STATEMENTS = COMPOUND_STATEMENTS + LOOPS + VECTOR_LOOPS


def generate(seed: int, focus: str | None = None) -> Part:
    """`focus` names one of the `NESTING_STATEMENTS`, which then takes the place of most others."""
    dice, prefix = Dice(seed), f"$p{seed}_"
    simple = dice.swarm(SIMPLE_STATEMENTS)
    statements = simple + dice.swarm(NESTING_STATEMENTS)
    statements += [maker for _, maker in NESTING_STATEMENTS if maker.__name__ == focus] * 4 * len(statements)
    module = Module(dice, prefix, statements, simple, dice.swarm(INTEGER_FORMS))
    root = Part()
    for number in range(dice.below(3)):
        aggregate = random_aggregate(dice, f"p{seed}_type{number}", module.aggregates)
        if len(aggregate.leaves) <= 10:
            module.aggregates.append(aggregate)
            root.items.append(definition(aggregate.name, aggregate.il_definition))
    root.items += make_data(module)
    for number in range(dice.between(0, 4)):
        helper = random_signature(module, f"{prefix}helper{number}")
        root.items.append(make_function(module, helper, is_entry=False))
        module.helpers.append(helper)
        if helper.has_cell:
            cell = f"{helper.name}.address"
            root.items.append(definition(cell, f"export data {cell} = {{ l {helper.name} }}"))
    root.items.append(make_function(module, Helper(f"{prefix}entry", LONG, []), is_entry=True))
    return root
