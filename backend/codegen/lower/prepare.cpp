// Two changes that save moves and let the prologue be delayed.
//
// A block that only returns is copied into its predecessors, so that no early exit shares a block with code that needs
// the frame. A counter's step moves down to its first use, so that the old and the new count can share a register.
#include "codegen/lower/lower.hpp"

namespace qbecc {
namespace {

/// How far a step is moved, in instructions.
constexpr unsigned step_reach = 64;

void separate_returns(Function& function, Block block, List<Value>& results) {
    Value ret = function.terminator(block);
    if (function[ret].op != Op::Return || function.predecessors(block).size() < 2) return;
    if (function.first_after_phis(block) != ret) return;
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

void delay_step(Function& function, Value phi, Value step) {
    const Inst& inst = function[step];
    if (inst.op != Op::Add || inst.args[0] != phi || !function.is_constant(inst.args[1])) return;
    Value last_reader = none<Value>;
    Value position = function.next(step);
    for (unsigned i = 0; i < step_reach && !has(function[position].op, OpInfo::Terminator); ++i) {
        std::span<const Value> operands = function.operands(position);
        if (std::ranges::find(operands, step) != operands.end()) break;
        if (function[position].op != Op::Call && function[position].op != Op::CallResult) last_reader = position;
        position = function.next(position);
    }
    if (last_reader == none<Value>) return;
    function.unlink(step);
    function.insert_before(function.next(last_reader), step);
}

} // namespace

void prepare_for_selection(Function& function, PassContext& context) {
    List<Value> results(context.scratch);
    for (Block block : function.blocks()) {
        if (function.is_removed(block)) continue;
        for (Value phi : function.phis(block))
            for (Value operand : function.operands(phi)) delay_step(function, phi, operand);
        separate_returns(function, block, results);
    }
}

} // namespace qbecc
