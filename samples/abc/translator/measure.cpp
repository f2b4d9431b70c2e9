// Every path to a statement must bring stacks of the same depth. That gives each local stack its size, and it is why
// the optimiser can know every cell's address, even round a loop.
#include <algorithm>

#include "program.hpp"

namespace abc {
namespace {

using sample::fail;

void require_equal(std::string_view where, std::string_view what, Cells found, Cells wanted) {
    if (found != wanted)
        fail(where, what, " should be ", wanted.a, " A and ", wanted.b, " B cells, not ", found.a, " and ", found.b);
}

void check(const Statement& statement, const Subroutine& subroutine, const Program& program) {
    if (statement.depth->a < std::max(statement.needs.a, statement.pops.a))
        fail(statement.word, "'", statement.word, "' reaches below this subroutine's A-stack");
    if (statement.depth->b < std::max(statement.needs.b, statement.pops.b))
        fail(statement.word, "'", statement.word, "' reaches below this subroutine's B-stack");

    if (statement.kind == Statement::Return) {
        require_equal(statement.word, "the results", statement.pops, *subroutine.results);
        require_equal(statement.word, "the stacks", *statement.depth, statement.pops);
    } else if (statement.kind == Statement::Call) {
        const Subroutine& callee = program[statement.target];
        require_equal(statement.target, "the arguments", statement.pops, callee.arguments);
        require_equal(statement.target, "the results", statement.pushes, callee.results.value_or(statement.pushes));
    }
}

void measure(Subroutine& subroutine, const Program& program) {
    std::vector<size_t> pending;
    auto arrive = [&](size_t position, Cells depth, std::string_view from) {
        if (position == subroutine.code.size()) fail(from, "the code runs past the end of '", subroutine.name, "'");
        std::optional<Cells>& known = subroutine.code[position].depth;
        if (known) return require_equal(from, "the stacks", depth, *known);
        known = depth;
        pending.push_back(position);
        Cells& greatest = subroutine.greatest_depth;
        greatest = {std::max(greatest.a, depth.a), std::max(greatest.b, depth.b)};
    };

    arrive(0, subroutine.arguments, subroutine.name);
    while (!pending.empty()) {
        size_t position = pending.back();
        pending.pop_back();
        const Statement& statement = subroutine.code[position];
        check(statement, subroutine, program);
        if (statement.kind != Statement::Jump && statement.kind != Statement::Return)
            arrive(position + 1, statement.depth_after(), statement.word);
        if (statement.kind != Statement::Call && !statement.target.empty())
            arrive(subroutine.labels[statement.target], statement.depth_after(), statement.target);
    }
}

} // namespace

void measure_stacks(Program& program) {
    for (Subroutine& subroutine : program) measure(subroutine, program);
    const Subroutine& start = program["start"];
    require_equal(start.name, "the arguments", start.arguments, {0, 1});
    require_equal(start.name, "the results", start.results.value_or(Cells{0, 1}), {0, 1});
}

} // namespace abc
