// ABC code, split into subroutines, and the three steps that take it to IL.
#pragma once

#include <optional>

#include "common/names.hpp"

namespace abc {

/// A count of cells on the A-stack, which holds nodes, and on the B-stack, which holds integers.
struct Cells {
    int64_t a = 0;
    int64_t b = 0;

    bool operator==(const Cells&) const = default;
};

/// All that the translator knows of an instruction. What it does is in machine.ssa, in the function of its name.
struct Form {
    std::string_view name;
    std::string_view stacks;   ///< whose pointers the function takes; it returns the first of them
    std::string_view operands; ///< `n` a number; `a`, `b` an offset into that stack; `A`, `B` a count to pop from it
    Cells pops{};
    Cells pushes{};
};

struct Statement {
    enum Kind { Label, Instruction, Jump, JumpIfTrue, JumpIfFalse, Call, Return };

    Kind kind = Label;
    std::string_view word;     ///< the mnemonic or the label
    std::string_view target{}; ///< of a jump or a call
    const Form* form = nullptr;
    std::vector<int64_t> operands{};
    Cells needs{}; ///< cells that must be there
    Cells pops{};  ///< a call's arguments, or a return's results
    Cells pushes{};
    std::optional<Cells> depth{}; ///< on arrival, if it can be reached

    Cells depth_after() const { return {depth->a - pops.a + pushes.a, depth->b - pops.b + pushes.b}; }
};

struct Subroutine {
    std::string_view name;
    Cells arguments;
    std::optional<Cells> results{}; ///< if it ever returns
    std::vector<Statement> code{};
    sample::Names<size_t> labels{"label"}; ///< positions in `code`
    Cells greatest_depth{};
};

using Program = sample::Names<Subroutine>;

Program read(std::string_view text);

/// Fills in the depths, and refuses code that would leave its stacks.
void measure_stacks(Program& program);

std::string translate(const Program& program);

} // namespace abc
