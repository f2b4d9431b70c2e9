// Last changes to optimised IR, for the sake of selection and allocation.
#include <bit>

#include "codegen/lower/lower.hpp"

namespace qbecc {
namespace {

// x * (k << n)  =>  (x * k) << n, where k is 3, 5 or 9. The shift can then go into an address or a sum.
bool split_scales(Function& function, PassContext& context) {
    if (!context.target.has_scaled_index) return false;
    bool changed = false;
    for (Value value : Indices<Value>{function.value_count()}) {
        Inst inst = function[value];
        if (inst.op != Op::Multiply || is_float(inst.type) || !function.is_constant(inst.args[1])) continue;
        uint64_t factor = function[inst.args[1]].bits();
        int shift = std::countr_zero(factor) % 64;
        if (factor >>= shift; shift == 0 || (factor != 3 && factor != 5 && factor != 9)) continue;
        inst.args[1] = function.constant(inst.type, factor);
        Inst shifted = Inst::make(Op::ShiftLeft, inst.type, function.insert_before(value, inst),
                                  function.constant(Type::Word, shift));
        function[value] = shifted;
        changed = true;
    }
    return changed;
}

// A block that only returns is copied into its predecessors, so that no early exit shares a block with code that needs
// the frame, and each result is made in its own register.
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
    static constexpr Pass passes[] = {{"scales", split_scales, Pass::When::FromO1},
                                      {"returns", separate_returns, Pass::When::FromO1},
                                      {"sink", sink_instructions, Pass::When::FromO1}};
    run_passes(passes, function, context);
}

} // namespace qbecc
