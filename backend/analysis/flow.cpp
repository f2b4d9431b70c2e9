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
        uint32_t successors_left;
    };
    scratch_.reset();
    List<Visit> stack(scratch_, function.block_count());
    order_.blocks.clear();
    order_.position.assign(function.block_count(), BlockOrder::unreachable);
    auto enter = [&](Block block) {
        order_.position[block] = 0;
        stack.push({block, static_cast<uint32_t>(function.successors(block).size())});
    };
    enter(Function::entry);
    while (!stack.empty()) {
        Visit& visit = stack.back();
        if (visit.successors_left == 0) {
            order_.blocks.push_back(stack.pop().block);
        } else if (Block next = function.successor(visit.block, --visit.successors_left); !order_.is_reachable(next)) {
            enter(next);
        }
    }
    std::reverse(order_.blocks.begin(), order_.blocks.end());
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
