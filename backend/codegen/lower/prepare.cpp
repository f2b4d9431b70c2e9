// A block that only returns is copied into its predecessors, so that no early exit shares a block with code that needs
// the frame, and each result is made in its own register.
#include "codegen/lower/lower.hpp"

namespace qbecc {
namespace {

bool separate_returns(Function& function, PassContext& context) {
    List<Value> results(context.scratch);
    uint32_t version = function.shape_version();
    for (Block block : function.blocks()) {
        if (function.predecessors(block).size() < 2) continue;
        Value ret = function.terminator(block);
        if (function[ret].op != Op::Return || function.first_after_phis(block) != ret) continue;
        while (!function.predecessors(block).empty()) {
            size_t arrival = function.predecessors(block).size() - 1;
            Edge edge = function.predecessors(block)[arrival];
            results.clear();
            for (Value result : function.operands(ret))
                results.push(function.block_of(result) == block ? function.operands(result)[arrival] : result);
            bool is_jump = function[function.terminator(edge.block)].op == Op::Jump;
            Block copy = is_jump ? edge.block : function.split_edge(edge.block, edge.position);
            function.remove_edge(copy, 0);
            function.remove(function.terminator(copy));
            function.append(copy, function.listed(Op::Return, function[ret].type, results), function.location_of(ret));
        }
        function.clear_block(block);
    }
    return function.shape_version() != version;
}

} // namespace

void prepare_for_selection(Function& function, PassContext& context) {
    static constexpr Pass passes[] = {{"returns", separate_returns, Pass::When::FromO1},
                                      {"sink", sink_instructions, Pass::When::FromO1}};
    run_passes(passes, function, context);
}

} // namespace qbecc
