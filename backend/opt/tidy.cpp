// Control-flow clean-up: bypasses empty blocks, drops branches whose arms are the same, and joins straight runs.
#include "opt/passes.hpp"

namespace qbecc {
namespace {

/// Bypassing a block copies its phi operands for each of its predecessors, so a wide one stays if there are phis.
constexpr size_t widest_bypass = 4;

bool is_empty(const Function& function, Block block) { return function[function.first(block)].op == Op::Jump; }

void bypass(Function& function, Block block) {
    Block target = function.successor(block, 0);
    if (target == block) return;
    if (function[function.first(target)].op == Op::Phi && function.predecessors(block).size() > widest_bypass) return;
    while (!function.predecessors(block).empty()) {
        Edge source = function.predecessors(block).back();
        uint32_t arrival = function.redirect_edge(source.block, source.position, target);
        uint32_t model = function.successors(block)[0].position;
        for (Value phi : function.phis(target)) function.operands(phi)[arrival] = function.operands(phi)[model];
    }
    function.clear_block(block);
}

bool has_equal_arms(const Function& function, Block block) {
    if (function[function.terminator(block)].op != Op::Branch) return false;
    auto arms = function.successors(block);
    if (arms[0].block != arms[1].block) return false;
    for (Value phi : function.phis(arms[0].block))
        if (function.operands(phi)[arms[0].position] != function.operands(phi)[arms[1].position]) return false;
    return true;
}

/// Absorbs the blocks that follow only this one.
void join_run(Function& function, Block block) {
    while (function[function.terminator(block)].op == Op::Jump) {
        Block next = function.successor(block, 0);
        if (next == block || function.predecessors(next).size() != 1) return;
        for (Value phi : function.phis(next)) function.replace(phi, function.operands(phi)[0]);
        function.remove_edge(block, 0);
        function.remove(function.terminator(block));
        for (Value value : function.instructions(next)) {
            function.unlink(value);
            function.append(block, value);
        }
        function.move_successors(next, block);
    }
}

} // namespace

bool tidy_blocks(Function& function, PassContext& context) {
    const std::vector<Block>& order = context.flow.order().blocks;
    uint32_t shape = function.shape_version();
    // Last to first, so that each edge moves once however long a chain of empty blocks is.
    for (size_t i = order.size(); i-- > 0;) {
        Block block = order[i];
        if (has_equal_arms(function, block)) function.keep_only_successor(block, 0);
        if (block != Function::entry && is_empty(function, block)) bypass(function, block);
    }
    for (Block block : order)
        if (!function.is_removed(block)) join_run(function, block);
    return shape != function.shape_version();
}

} // namespace qbecc
