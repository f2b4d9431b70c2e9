#include "opt/vectors/plan.hpp"

#include <algorithm>

#include "support/bits.hpp"

namespace qbecc {
namespace {

constexpr uint32_t max_size = 100;
constexpr uint32_t max_checks = 6;
constexpr uint32_t max_watched = 3;
constexpr unsigned least_turns = 4;    ///< that repay entering the vector loop,
constexpr unsigned least_tested = 8;   ///< and the costlier conditions too
constexpr unsigned measured_bits = 32; ///< of a number of turns, such that no stream's length wraps

/// Whether the operation can be in a vector loop, or in the computation of a loop's addresses and bounds.
bool may_be_in_loop(const Inst& inst) {
    switch (inst.op) {
    case Op::Phi: return is_integer(inst.type);
    case Op::ByteSwap:
    case Op::SquareRoot:
    case Op::FloatExtend:
    case Op::FloatTruncate:
    case Op::FloatToUnsigned: return false;
    default: return inst.flags == 0 && (inst.op <= Op::Store || inst.op == Op::Jump || inst.op == Op::Branch);
    }
}

} // namespace

bool may_suit_vectors(const Function& function, const LoopShape& loop) {
    if (!loop.is_simple() || !loop.leaves(loop.latch.block) || !loop.has_counter()) return false;
    uint32_t size = 0;
    bool has_product = false;
    for (Block block : loop.blocks()) {
        if (block != loop.header &&
            (function.predecessors(block).size() != 1 || function[function.first(block)].op == Op::Phi))
            return false;
        for (Value value : function.instructions(block)) {
            const Inst& inst = function[value];
            if (++size > max_size || !may_be_in_loop(inst)) return false;
            if (inst.op == Op::Store && loop.is_invariant(inst.args[0])) return false;
            has_product |= inst.op == Op::Store || (inst.op == Op::Phi && !loop.counter(value));
        }
    }
    return has_product;
}

void Surroundings::analyse() {
    if (aliases_) return;
    aliases_.emplace(function_, context_);
    const Loops& loops = context_.flow.loops();
    leaves_its_loop_ = {context_.scratch, function_.value_count()};
    for (Block block : loops.nested_order)
        for (Value value : function_.instructions(block))
            for (Value operand : function_.operands(value))
                if (Block home = function_.block_of(operand); home != block && home != none<Block>)
                    leaves_its_loop_[operand] |= loops.innermost[home] != loops.innermost[block];
}

VectorPlan::VectorPlan(Function& function, const LoopShape& loop, Motions& motions, Arena& scratch)
    : last_old(function.previous(function.terminator(loop.entry.block))), steady(function, loop, scratch),
      streams(function, motions, scratch), reductions(scratch), watched(scratch), leaving(scratch), conditions(scratch),
      function_(function), loop_(loop), motions_(motions), scratch_(scratch), limits_(scratch) {}

bool VectorPlan::survey(Surroundings& surroundings) {
    if (!loop_.exit_test()) return false;
    for (Value phi : function_.phis(loop_.header))
        if (!loop_.counter(phi) && steady.twin_of(phi) == none<Value>)
            reductions.push({phi, loop_.operand_of(phi, loop_.latch)});
    if (!classify_reductions(function_, loop_.blocks(), reductions, scratch_)) return false;

    motions_.open(loop_, true);
    for (Block block : loop_.blocks())
        for (Value value : function_.instructions(block))
            if (function_[value].op == Op::Load || function_[value].op == Op::Store) motions_.learn_from(value);
    for (Block block : loop_.blocks())
        for (Value value : function_.instructions(block))
            if (!visit(value)) return false;
    if (Value bound = motions_.exit_test()->bound; bound != none<Value>) watched.push(bound);
    for (Block block : loop_.blocks())
        if (block != loop_.latch.block && loop_.leaves(block) && !add_check(block)) return false;
    steady.reduce_to_cells(watched);
    auto holds_a_float = [&](Value cell) { return is_float(function_.type_of(cell)); };
    if (watched.size() > max_watched || std::ranges::any_of(watched, holds_a_float)) return false;

    steady.suspend([&] { surroundings.analyse(); });
    streams.find_objects(surroundings.aliases());
    find_leaving(surroundings);
    limits_.push(may_finish ? motions_.sure_turns() : motions_.sure_repeats());
    return limits_.back().count != none<Value>;
}

bool VectorPlan::visit(Value value) {
    const Inst inst = function_[value];
    if (Value twin = steady.twin_of(value); twin != none<Value>) {
        if (inst.op == Op::Load) streams.add_cell(value, twin);
        return true;
    }
    if (motions_.visit(value) || motions_.of(value) != nullptr) return true;
    scalar_cost += inst.op != Op::Phi && inst.op != Op::Truncate && inst.op != Op::Jump;
    bool is_access = inst.op == Op::Load || inst.op == Op::Store;
    if (is_access || inst.op == Op::Phi)
        least_lane_size = std::max(least_lane_size, is_access ? inst.access_size() : size_of(inst.type));
    return !is_access || streams.add(value);
}

/// A way out of the middle of the loop must depend on invariants alone, or hold a moving value against one.
bool VectorPlan::add_check(Block block) {
    if (limits_.size() == max_checks) return false;
    Value condition = function_[function_.terminator(block)].args[0];
    Inst test = function_[condition];
    if (test.op != Op::Compare || loop_.is_invariant(condition))
        test = Inst::compare(Condition::NotEqual, condition, function_.constant(Type::Word, 0));
    if (is_float(test.condition())) return false;
    Condition passes = loop_.contains(function_.successor(block, 0)) ? test.condition() : opposite(test.condition());
    auto [left, right, unused] = test.args;
    if (!loop_.is_invariant(right)) {
        std::swap(left, right);
        passes = mirrored(passes);
    }
    if (!loop_.is_invariant(right)) return false;
    watched.push(right);
    if (loop_.is_invariant(left)) {
        watched.push(left);
        limits_.push({.condition = motions_.build.compare(passes, left, right)});
        return true;
    }
    const Motion* motion = motions_.of(left);
    if (motion == nullptr) return false;
    needs_guard_ |= motion->is_guarded;
    limits_.push(motions_.sure_passes(*motion, passes, right));
    return limits_.back().count != none<Value>;
}

// A value that leaves by a check could meet the vector loop's result only where the ways out join, so then none may.
void VectorPlan::find_leaving(const Surroundings& surroundings) {
    for (Block block : loop_.blocks()) {
        for (Value value : function_.instructions(block)) {
            if (!surroundings.leaves_its_loop(value)) continue;
            leaving.push(value);
            const Motion* motion = motions_.of(value);
            may_finish &= limits_.empty() &&
                          ((motion != nullptr && !motion->is_guarded) || steady.twin_of(value) != none<Value> ||
                           std::ranges::count(reductions, value, &Reduction::next) != 0);
        }
    }
}

bool VectorPlan::count_turns(unsigned lanes) {
    Folder& before = motions_.build;
    conditions.clear();
    turns = none<Value>;
    for (auto [count, condition] : limits_) {
        conditions.push(condition);
        if (count == none<Value>) continue;
        turns =
            turns == none<Value> ? count : before.select(before.compare(Condition::Below, count, turns), count, turns);
    }
    bool needs_lengths = streams.needs_lengths();
    bool is_guarded = needs_guard_ || streams.is_guarded();
    if (needs_lengths) turns = before.make(Op::And, turns, low_mask(measured_bits));
    unsigned least = std::max(lanes, is_guarded || needs_lengths ? least_tested : least_turns);
    is_long_enough = before.compare(Condition::AboveEqual, turns, function_.constant(Type::Long, least));
    conditions.push(is_long_enough);
    turns = before.make(Op::And, turns, ~uint64_t{lanes - 1});
    steady.add_conditions(before, conditions);
    if (!streams.add_conditions(lanes, turns, conditions)) return false;
    if (is_guarded) conditions.push(motions_.build_guard());
    return std::ranges::count(conditions, function_.constant(Type::Word, 0)) == 0;
}

} // namespace qbecc
