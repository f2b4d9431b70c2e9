#include "analysis/ranges.hpp"

namespace qbecc {
namespace {

constexpr int step_limit = 24;        ///< instructions that one question may look at
constexpr unsigned max_open_phis = 4; ///< loop phis that may wait for one another
constexpr size_t widest_phi = 4;
constexpr Range nothing{INT64_MAX, INT64_MIN};

/// The ways in which two integers can be related that satisfy the condition: equal, or one of the four pairings of a
/// signed with an unsigned order.
unsigned relations_of(Condition condition) {
    constexpr std::array<unsigned, 5> of_even{0b00001, 0b00110, 0b11000, 0b01010, 0b10100};
    unsigned relations = of_even[raw(condition) / 2];
    return raw(condition) % 2 == 0 ? relations : ~relations & 0b11111;
}

} // namespace

Guards::Guards(const Function& function, const Dominators& dominators, Arena& scratch)
    : function_(function), nearest_(scratch, function.block_count()) {
    for (Block block : dominators.preorder) {
        auto predecessors = function.predecessors(block);
        if (predecessors.size() == 1)
            nearest_[block] = on(predecessors[0]);
        else if (block != Function::entry)
            nearest_[block] = nearest_[dominators.parent(block)];
    }
}

Guard Guards::on(Edge edge) const {
    const Inst& jump = function_[function_.terminator(edge.block)];
    return jump.op == Op::Branch ? Guard{jump.args[0], edge.position == 0, edge.block} : at(edge.block);
}

std::optional<bool> Guards::outcome(Condition condition, Value left, Value right, Guard guard) const {
    unsigned possible = ~0U;
    for_each_fact(left, guard, [&](Fact fact) {
        if (fact.right == right) possible &= relations_of(fact.condition);
    });
    if ((possible & relations_of(condition)) == 0) return false;
    if ((possible & ~relations_of(condition)) == 0) return true;
    return std::nullopt;
}

Ranges::Ranges(const Function& function, Flow& flow, Arena& scratch)
    : function_(function), loops_(flow.loops()), guards_(function, flow.dominators(), scratch),
      known_position_(scratch, function.value_count()), known_(scratch) {
    known_.push(nothing);
}

void Ranges::set(Value value, Range range) {
    known_position_.cover(function_.value_count());
    known_position_[value] = known_.size();
    known_.push(range);
}

Range Ranges::at(Value value, Guard guard) {
    steps_left_ = step_limit;
    return search(value, guard);
}

Range Ranges::search(Value value, Guard guard) {
    const Inst& inst = function_[value];
    if (inst.op == Op::Constant) return {inst.integer(), inst.integer()};
    Range whole = Range::of(inst.type);
    if (--steps_left_ < 0) return whole;
    Range range = from_operands(value, guard);
    if (range.is_empty() || !range.is_within(whole)) range = whole;
    guards_.for_each_fact(value, guard, [&](Fact fact) {
        // Only earlier guards bound the other side, or the two would ask about each other.
        Range other = fact.right == none<Value> ? Range{0, 0} : search(fact.right, guards_.at(guard.from));
        if (Range tighter = narrowed(range, fact.condition, other); !tighter.is_empty()) range = tighter;
    });
    return range;
}

Range Ranges::from_operands(Value value, Guard guard) {
    if (known_position_.covers(value) && known_position_[value] != 0) return known_[known_position_[value]];
    const Inst& inst = function_[value];
    switch (inst.op) {
    case Op::Add:
    case Op::Subtract:
    case Op::Multiply:
    case Op::ShiftLeft: return unwrapped(inst, guard);
    case Op::Copy:
    case Op::Truncate: return search(inst.args[0], guard);
    case Op::Extend: {
        Range limit = Range::of(inst.width(), inst.type);
        Range operand = search(inst.args[0], guard);
        return operand.is_within(limit) ? operand : limit;
    }
    case Op::Phi: {
        Block block = function_.block_of(value);
        auto predecessors = function_.predecessors(block);
        if (!is_old(block)) return nothing;
        Loop loop = loops_.innermost[block];
        if (predecessors.size() > widest_phi) return nothing;
        if (loop != none<Loop> && loops_.loops[loop].header == block) {
            // What is found under a supposition could not be kept.
            if (is_supposing_ || open_phis_ == max_open_phis) return nothing;
            int steps_left = steps_left_;
            ++open_phis_;
            Range range = bound_loop_phi(value, loop);
            --open_phis_;
            steps_left_ = steps_left;
            set(value, range);
            return range;
        }
        Range merged = nothing;
        for (size_t i = 0; i < predecessors.size(); ++i)
            merged = merged.joined(search(function_.operands(value)[i], guards_.on(predecessors[i])));
        return merged;
    }
    default: return range_of(function_, value);
    }
}

Range Ranges::unwrapped(const Inst& inst, Guard guard) {
    Range right = search(inst.args[1], guard);
    if (inst.op != Op::ShiftLeft) return combined(inst.op, search(inst.args[0], guard), right);
    if (!right.is_within({0, bit_count(inst.type) - 2})) return Range::of(Type::Long);
    return combined(Op::Multiply, search(inst.args[0], guard), {int64_t{1} << right.low, int64_t{1} << right.high});
}

Range Ranges::arriving(Value phi, Loop loop, bool from_inside) {
    auto predecessors = function_.predecessors(function_.block_of(phi));
    Range merged = nothing;
    for (size_t i = 0; i < predecessors.size(); ++i)
        if (Block from = predecessors[i].block; (is_old(from) && loops_.contains(loop, from)) == from_inside)
            merged = merged.joined(at(function_.operands(phi)[i], guards_.on(predecessors[i])));
    return merged;
}

// The loop's tests bound one side whatever the phi was. That the other side stays where it started is then proved by
// induction: supposing so, one more turn leads nowhere new.
Range Ranges::bound_loop_phi(Value phi, Loop loop) {
    Range whole = Range::of(function_.type_of(phi));
    set(phi, whole);
    Range start = arriving(phi, loop, false);
    if (whole.is_within(start)) return whole;
    Range tested = start.joined(arriving(phi, loop, true));
    for (Range guess : {Range{start.low, tested.high}, Range{tested.low, start.high}}) {
        if (tested.is_within(guess)) continue;
        set(phi, guess);
        is_supposing_ = true;
        bool holds = arriving(phi, loop, true).is_within(guess);
        is_supposing_ = false;
        if (holds) return guess;
    }
    return tested;
}

} // namespace qbecc
