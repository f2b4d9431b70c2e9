#include "analysis/flow.hpp"

namespace qbecc {

void Flow::attach(const Function& function) {
    function_ = &function;
    fresh_parts_ = 0;
}

bool Flow::claim(Part part) {
    if (version_ != function_->shape_version()) fresh_parts_ = 0;
    version_ = function_->shape_version();
    bool is_stale = (fresh_parts_ & part) == 0;
    fresh_parts_ |= part;
    return is_stale;
}

const BlockOrder& Flow::order() {
    if (claim(OrderPart)) compute_order();
    return order_;
}

const Dominators& Flow::dominators() {
    order();
    if (claim(DominatorsPart)) compute_dominators();
    return dominators_;
}

const Loops& Flow::loops() {
    dominators();
    if (claim(LoopsPart)) compute_loops();
    return loops_;
}

// Successors are searched last to first, which puts the first one next in the reverse postorder.
void Flow::compute_order() {
    const Function& function = *function_;
    struct Visit {
        Block block;
        const Edge* first;
        const Edge* next; ///< one past it
    };
    scratch_.reset();
    auto* const bottom = scratch_.allocate<Visit>(function.block_count());
    order_.blocks.resize(function.block_count());
    order_.position.assign(function.block_count(), BlockOrder::unreachable);
    auto enter = [&](Block block) {
        order_.position[block] = 0;
        std::span<const Edge> edges = function.successors(block);
        return Visit{block, edges.data(), edges.data() + edges.size()};
    };
    auto finished = order_.blocks.end();
    Visit* top = bottom;
    for (Visit visit = enter(Function::entry);;) {
        if (visit.next == visit.first) {
            *--finished = visit.block;
            if (top == bottom) break;
            visit = *--top;
        } else if (Block next = (--visit.next)->block; !order_.is_reachable(next)) {
            *top++ = visit;
            visit = enter(next);
        }
    }
    order_.blocks.erase(order_.blocks.begin(), finished);
    for (uint32_t i = 0; i < order_.blocks.size(); ++i) order_.position[order_.blocks[i]] = i;
}

bool remove_unreachable_blocks(Function& function, Flow& flow) {
    const BlockOrder& order = flow.order();
    bool found = false;
    for (Block block : function.blocks()) {
        if (order.is_reachable(block) || function.is_removed(block)) continue;
        function.clear_block(block);
        found = true;
    }
    return found;
}

} // namespace qbecc
