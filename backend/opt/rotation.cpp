// Loop rotation. The tests at the top of a loop are copied in front of it, which leaves the originals at the bottom:
//
//     while (test) body    =>    if (test) do body while (test)
//
// A turn then takes one branch, and the body is sure to run once the loop is entered, so its loads may be hoisted.
#include "opt/duplicator.hpp"
#include "opt/loop_shape.hpp"
#include "opt/passes.hpp"

namespace qbecc {
namespace {

constexpr uint32_t max_copied_size = 14;
constexpr uint32_t max_copied_tests = 1;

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

void rotate(Function& function, const LoopShape& loop, Duplicator& duplicator, List<Edge>& entries) {
    entries.clear();
    for (Edge edge : function.predecessors(loop.header))
        if (!loop.contains(edge.block)) entries.push(edge);
    Block test = loop.header;
    uint32_t size = 0;
    for (uint32_t count = 0; count < max_copied_tests; ++count) {
        if (function[function.terminator(test)].op != Op::Branch || !loop.owns(test) || !loop.leaves(test)) return;
        uint32_t inwards = loop.contains(function.successor(test, 0)) ? 0 : 1;
        Block next = function.successor(test, inwards);
        size += size_of_block(function, test, max_copied_size);
        if (next == loop.header || size > max_copied_size || has_call(function, test)) return;
        // The new header may not be an inner loop's too.
        if (function.predecessors(next).size() > 1) next = function.split_edge(test, inwards);
        Block copy = duplicator.duplicate({&test, 1}, entries);
        entries.clear();
        entries.push({copy, inwards});
        if (function.successors(next).size() != 2) return;
        test = next;
    }
}

} // namespace

bool rotate_loops(Function& function, PassContext& context) {
    const Loops& loops = context.flow.loops();
    Duplicator duplicator(function, context);
    List<Edge> entries(context.scratch);
    // Outer loops first, so that every new block lies outside the loops still to come.
    for (List<Loop> pending = low_loops(loops, context.scratch); !pending.empty();) {
        LoopShape loop(function, loops, pending.pop());
        if (!is_tested_at_bottom(function, loop)) rotate(function, loop, duplicator, entries);
    }
    return duplicator.finish();
}

} // namespace qbecc
