// Loop rotation. The test at the top of a loop is copied in front of it, which leaves the original at the bottom:
//
//     while (test) body    =>    if (test) do body while (test)
//
// A turn then takes one branch, and the body is sure to run once the loop is entered, so its loads may be hoisted.
#include "ir/evaluate.hpp"
#include "opt/control/duplicator.hpp"
#include "opt/loops/loop_shape.hpp"
#include "opt/passes.hpp"

namespace qbecc {
namespace {

constexpr uint32_t max_copied_size = 14;
constexpr uint32_t max_compared_phis = 8;
constexpr unsigned max_sum_depth = 5;

bool is_tested_at_bottom(const Function& function, const LoopShape& loop) {
    for (Edge edge : function.predecessors(loop.header)) {
        Block latch = edge.block;
        if (!loop.contains(latch)) continue;
        if (function.first(latch) == function.terminator(latch) && function.predecessors(latch).size() == 1 &&
            function.successors(latch).size() == 1)
            latch = function.predecessors(latch)[0].block;
        if (!loop.leaves(latch)) return false;
    }
    return true;
}

bool has_call(const Function& function, Block block) {
    for (Value value : function.instructions(block))
        if (function[value].op == Op::Call) return true;
    return false;
}

/// Returns the new header, or `none`.
Block rotate(Function& function, const LoopShape& loop, Duplicator& duplicator, List<Edge>& entries) {
    Block test = loop.header;
    if (function[function.terminator(test)].op != Op::Branch || !loop.leaves(test)) return none<Block>;
    uint32_t inwards = loop.contains(function.successor(test, 0)) ? 0 : 1;
    Block next = function.successor(test, inwards);
    if (next == test || size_of_block(function, test, max_copied_size) > max_copied_size || has_call(function, test))
        return none<Block>;
    // The new header may not be an inner loop's too.
    if (function.predecessors(next).size() > 1) next = function.split_edge(test, inwards);
    entries.clear();
    for (Edge edge : function.predecessors(test))
        if (!loop.contains(edge.block)) entries.push(edge);
    duplicator.duplicate({&test, 1}, entries);
    return next;
}

struct Sum {
    Value base; ///< `none` for a constant
    uint64_t offset = 0;
};

Sum as_sum(Function& function, Value value) {
    Sum sum{value};
    for (unsigned depth = 0; depth < max_sum_depth; ++depth) {
        sum.base = function.resolve(sum.base);
        const Inst& inst = function[sum.base];
        if (inst.op == Op::Constant) return {none<Value>, sum.offset + inst.bits()};
        if (inst.op == Op::Phi && function.operands(sum.base).size() == 1)
            sum.base = function.operands(sum.base)[0];
        else if (inst.op == Op::Add && is_integer(inst.type) && function.is_constant(inst.args[1]))
            sum = {inst.args[0], sum.offset + function[inst.args[1]].bits()};
        else
            break;
    }
    return sum;
}

/// How far the operands of one phi lie from those of another, if that is the same on both edges.
std::optional<uint64_t> distance_between(Function& function, Value from, Value to) {
    if (function.type_of(from) != function.type_of(to) || !is_integer(function.type_of(to))) return std::nullopt;
    std::array<uint64_t, 2> distances{};
    for (size_t i = 0; i < distances.size(); ++i) {
        Sum one = as_sum(function, function.operands(from)[i]);
        Sum other = as_sum(function, function.operands(to)[i]);
        if (one.base != other.base) return std::nullopt;
        distances[i] = (other.offset - one.offset) & mask_of(function.type_of(to));
    }
    return distances[0] == distances[1] ? std::optional(distances[0]) : std::nullopt;
}

/// Where the test computed `i + 1` for the body, the new header has phis for both. One is enough: the lower.
void join_counters(Function& function, Block header) {
    if (header == none<Block> || function.predecessors(header).size() != 2) return;
    Value body = function.first_after_phis(header);
    for (Value phi : function.phis(header)) {
        Value other = function.first(header);
        for (uint32_t step = 0; step < max_compared_phis && function[other].op == Op::Phi; ++step) {
            std::optional<uint64_t> distance = other == phi ? std::nullopt : distance_between(function, other, phi);
            if (Type type = function.type_of(phi); distance && as_signed(type, *distance) > 0) {
                Value addend = function.constant(type, *distance);
                function.unlink(phi);
                function[phi] = Inst::make(Op::Add, type, other, addend);
                function.insert_before(body, phi);
                body = phi;
                break;
            }
            other = function.next(other);
        }
    }
}

} // namespace

bool rotate_loops(Function& function, PassContext& context) {
    const Loops& loops = context.flow.loops();
    Duplicator duplicator(function, context);
    List<Edge> entries(context.scratch);
    List<Block> headers(context.scratch);
    // Outer loops first, so that every new block lies outside the loops still to come.
    for (List<Loop> pending = low_loops(loops, context.scratch); !pending.empty();) {
        LoopShape loop(function, loops, pending.pop());
        if (!is_tested_at_bottom(function, loop)) headers.push(rotate(function, loop, duplicator, entries));
    }
    if (!duplicator.finish()) return false;
    for (Block header : headers) join_counters(function, header);
    return true;
}

} // namespace qbecc
