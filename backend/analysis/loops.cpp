// Natural loops. Headers are visited last to first, so inner loops are found first; the search back from a loop's
// latches then steps over each inner loop in one move, through a union-find of outermost loops.
#include <utility>

#include "analysis/flow.hpp"

namespace qbecc {
namespace {

Loop find_outermost(Table<Loop, Loop>& outermost, Loop loop) {
    while (outermost[loop] != loop) loop = std::exchange(outermost[loop], outermost[outermost[loop]]);
    return loop;
}

/// Gives each loop one run of `nested_order`. On entry, `blocks.count` holds the loop's own blocks.
void nest_blocks(Loops& result, const BlockOrder& order, Arena& scratch) {
    auto& loops = result.loops;
    for (Loops::Info& loop : loops) {
        if (loop.parent == none<Loop>) continue;
        loops[loop.parent].blocks.count += loop.blocks.count;
        loops[loop.parent].is_innermost = false;
    }
    Table<Loop, uint32_t> next_free(scratch, loops.size());
    uint32_t next_outside = 0;
    auto cursor = [&](Loop loop) -> uint32_t& { return loop == none<Loop> ? next_outside : next_free[loop]; };
    result.nested_order.resize(order.blocks.size());
    for (Block block : order.blocks) {
        Loop loop = result.innermost[block];
        if (loop != none<Loop> && loops[loop].header == block) {
            Loops::Info& opened = loops[loop];
            opened.depth = opened.parent == none<Loop> ? 1 : loops[opened.parent].depth + 1;
            opened.blocks.start = next_free[loop] = cursor(opened.parent);
            cursor(opened.parent) += opened.blocks.count;
        }
        result.position[block] = cursor(loop)++;
        result.nested_order[result.position[block]] = block;
    }
}

} // namespace

void Flow::compute_loops() {
    const Function& function = *function_;
    scratch_.reset();
    loops_.loops.clear();
    loops_.innermost.assign(function.block_count(), none<Loop>);
    loops_.position.assign(function.block_count(), BlockOrder::unreachable);
    loops_.is_reducible = true;
    Table<Loop, Loop> outermost(scratch_, 0);
    List<Block> pending(scratch_);

    for (size_t i = order_.blocks.size(); i-- > 0;) {
        Block header = order_.blocks[i];
        for (Edge edge : function.predecessors(header)) {
            if (order_.position[edge.block] < i || !order_.is_reachable(edge.block)) continue;
            if (dominators_.dominates(header, edge.block))
                pending.push(edge.block);
            else
                loops_.is_reducible = false;
        }
        if (pending.empty()) continue;
        Loop loop = loops_.loops.add({.header = header, .blocks = {0, 1}});
        outermost.cover(loops_.loops.size(), loop);
        loops_.innermost[header] = loop;
        while (!pending.empty()) {
            Block block = pending.pop();
            if (loops_.innermost[block] == none<Loop>) {
                loops_.innermost[block] = loop;
                ++loops_.loops[loop].blocks.count;
            } else {
                Loop inner = find_outermost(outermost, loops_.innermost[block]);
                if (inner == loop) continue;
                loops_.loops[inner].parent = outermost[inner] = loop;
                block = loops_.loops[inner].header;
            }
            for (Edge edge : function.predecessors(block))
                if (order_.is_reachable(edge.block)) pending.push(edge.block);
        }
    }
    nest_blocks(loops_, order_, scratch_);
}

} // namespace qbecc
