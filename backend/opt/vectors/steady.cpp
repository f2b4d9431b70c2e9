#include "opt/vectors/steady.hpp"

#include <algorithm>
#include <utility>

#include "analysis/known_bits.hpp"

namespace qbecc {

SteadyValues::SteadyValues(Function& function, const LoopShape& loop, Arena& scratch)
    : function_(function), loop_(loop), twins_(scratch), edits_(scratch) {
    visit_body();
    // Rotation leaves a phi of what the test and the body both read. It is steady if its first value is the same.
    uint32_t count = twins_.size();
    for (Value phi : function.phis(loop.header))
        if (twin_of(loop.operand_of(phi, loop.latch)) != none<Value>)
            twins_.push({phi, loop.operand_of(phi, loop.entry), false});
    if (twins_.size() != count) visit_body();
}

void SteadyValues::visit_body() {
    bool follows_store = false;
    bool follows_exit = false;
    for (Block block : loop_.blocks()) {
        for (Value value : function_.instructions(block)) {
            if (function_[value].op != Op::Phi && twin_of(value) == none<Value>)
                visit(value, follows_store, follows_exit);
            follows_store |= function_[value].op == Op::Store;
        }
        follows_exit |= loop_.leaves(block);
    }
}

void SteadyValues::add_conditions(Folder& before, List<Value>& conditions) const {
    for (Value phi : function_.phis(loop_.header))
        if (Value first = twin_of(phi); first != none<Value>)
            conditions.push(before.compare(Condition::Equal, first, twin_of(loop_.operand_of(phi, loop_.latch))));
}

// A twin may fault only if the first turn is sure to do the same.
void SteadyValues::visit(Value value, bool follows_store, bool follows_exit) {
    bool is_steady = function_[value].op > Op::Phi && function_[value].op <= Op::Load;
    bool may_be_stale = false;
    std::span<Value> operands = function_.operands(value);
    for (uint32_t i = 0; i < operands.size(); ++i) {
        if (Value twin = twin_of(operands[i]); twin != none<Value>)
            edits_.push({value, i, std::exchange(operands[i], twin)});
        for (const Twin& known : twins_) may_be_stale |= known.twin == operands[i] && known.may_be_stale;
        is_steady &= loop_.is_invariant(operands[i]);
    }
    const Inst inst = function_[value];
    auto is_repeat = [&](const Twin& known) {
        return function_[known.twin] == inst && function_[known.original].op == inst.op;
    };
    if (!is_steady) return;
    if (const Twin* earlier = std::ranges::find_if(twins_, is_repeat); earlier != twins_.end())
        return twins_.push({value, earlier->twin, earlier->may_be_stale || (inst.op == Op::Load && follows_store)});
    if ((may_be_stale || follows_exit) && may_fault(function_, inst)) return;
    Value twin = function_.create(inst, function_.location_of(value));
    function_.insert_before(function_.terminator(loop_.entry.block), twin);
    twins_.push({value, twin, may_be_stale || (inst.op == Op::Load && follows_store)});
}

void SteadyValues::exchange_operands() {
    for (Edit& edit : edits_) std::swap(function_.operands(edit.user)[edit.operand], edit.other);
}

void SteadyValues::restore() {
    exchange_operands();
    edits_.clear();
}

Value SteadyValues::twin_of(Value value) const {
    const Twin* known = std::ranges::find(twins_, value, &Twin::original);
    return known == twins_.end() ? none<Value> : known->twin;
}

void SteadyValues::reduce_to_cells(List<Value>& values) const {
    auto need = [&](Value one) {
        if (std::ranges::count(values, one) == 0) values.push(one);
    };
    std::ranges::sort(values);
    values.resize(static_cast<uint32_t>(std::unique(values.begin(), values.end()) - values.begin()));
    for (uint32_t i = 0; i < values.size(); ++i) {
        for (const Twin& known : twins_) {
            if (known.twin != values[i]) continue;
            if (function_[known.original].op == Op::Phi)
                need(twin_of(loop_.operand_of(known.original, loop_.latch)));
            else
                std::ranges::for_each(function_.operands(known.twin), need);
        }
    }
    auto is_no_cell = [&](Value one) {
        return std::ranges::none_of(
            twins_, [&](const Twin& known) { return known.twin == one && function_[known.original].op == Op::Load; });
    };
    values.resize(static_cast<uint32_t>(std::remove_if(values.begin(), values.end(), is_no_cell) - values.begin()));
}

} // namespace qbecc
