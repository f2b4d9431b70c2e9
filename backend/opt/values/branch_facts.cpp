// Each value has a chain of facts, the latest first. The walk never comes back to a subtree, so a fact that does not
// hold in the current block can be dropped for good.
#include "opt/values/branch_facts.hpp"

#include <bit>

namespace qbecc {
namespace {

constexpr unsigned chain_limit = 6; ///< facts that one question may look at

/// The ways in which two values can be ordered. Integers have two orders, which may disagree.
enum Order : uint8_t {
    Same = 1 << 0,
    LessBelow = 1 << 1,
    LessAbove = 1 << 2,
    GreaterBelow = 1 << 3,
    GreaterAbove = 1 << 4,
    Neither = 1 << 5,
};

/// The orders in which a condition holds.
constexpr unsigned orders_of(Condition condition) {
    constexpr unsigned less = LessBelow | LessAbove;
    constexpr unsigned greater = GreaterBelow | GreaterAbove;
    constexpr unsigned below = LessBelow | GreaterBelow;
    constexpr unsigned above = LessAbove | GreaterAbove;
    // clang-format off
    constexpr std::array<uint8_t, 18> orders{
        Same, less | greater, less, greater | Same, greater, less | Same, below, above | Same, above, below | Same,
        Same, less | greater | Neither, less | greater | Same, Neither, less, greater, less | Same, greater | Same};
    // clang-format on
    return orders[raw(condition)];
}

} // namespace

BranchFacts::BranchFacts(Function& function, const Dominators& dominators, Arena& scratch)
    : function_(function), dominators_(dominators), latest_(scratch, function.value_count()), facts_(scratch, 64),
      zero_(function.constant(Type::Word, 0)) {
    facts_.push({});
}

uint32_t BranchFacts::latest(Value subject) {
    if (!latest_.covers(subject)) return no_fact;
    uint32_t& fact = latest_[subject];
    while (fact != no_fact && !dominators_.dominates(facts_[fact].block, block_)) fact = facts_[fact].earlier;
    return fact;
}

Range BranchFacts::range(Value value) {
    Range computed = range_of(function_, value);
    Range both = computed;
    if (uint32_t fact = latest(value); fact != no_fact) both = both.intersected(facts_[fact].range);
    // What is known of `c` also bounds `c - '0'`, unless that may wrap.
    const Inst& inst = function_[value];
    if (inst.op == Op::Add && inst.type == Type::Word && function_.is_constant(inst.args[1])) {
        if (uint32_t fact = latest(inst.args[0]); fact != no_fact) {
            Range sum = combined(Op::Add, facts_[fact].range, evident_range(inst.args[1]));
            if (sum.is_within(Range::of(Type::Word))) both = both.intersected(sum);
        }
    }
    return both.is_empty() ? computed : both;
}

/// Most facts are never asked for, so learning one starts no search.
Range BranchFacts::evident_range(Value value) {
    if (uint32_t fact = latest(value); fact != no_fact) return facts_[fact].range;
    const Inst& inst = function_[value];
    if (inst.op == Op::Constant) return {inst.integer(), inst.integer()};
    return inst.op == Op::Load || inst.op == Op::Extend ? Range::of(inst.width(), inst.type) : Range::of(inst.type);
}

unsigned BranchFacts::low_zeros(Value value) {
    unsigned steps = 0;
    for (uint32_t fact = latest(value); fact != no_fact && steps++ < chain_limit; fact = facts_[fact].earlier)
        if (facts_[fact].low_zeros != 0) return facts_[fact].low_zeros;
    return 0;
}

std::optional<bool> BranchFacts::outcome(Condition condition, Value left, Value right) {
    unsigned possible = UINT8_MAX;
    unsigned steps = 0;
    for (uint32_t fact = latest(left); fact != no_fact && steps++ < chain_limit; fact = facts_[fact].earlier)
        if (facts_[fact].other == right) possible &= orders_of(facts_[fact].condition);
    if ((possible & orders_of(condition)) == 0) return false;
    if ((possible & ~orders_of(condition)) == 0) return true;
    return std::nullopt;
}

void BranchFacts::learn(Value subject, Condition condition, Value other, Range bounds) {
    if (has(function_[subject].op, OpInfo::Floating)) return;
    latest_.cover(function_.value_count());
    facts_.push({bounds, block_, other, latest(subject), condition});
    latest_[subject] = facts_.size() - 1;
}

void BranchFacts::learn_comparison(Condition condition, Value left, Value right) {
    Range left_bounds{};
    Range right_bounds{};
    if (!is_float(condition)) {
        right_bounds = is_unsigned(condition) ? range(right) : evident_range(right);
        left_bounds = narrowed(evident_range(left), condition, right_bounds);
        if (left_bounds.is_empty()) return;
        if (!function_.is_constant(right)) right_bounds = narrowed(right_bounds, mirrored(condition), left_bounds);
        if (right_bounds.is_empty()) return;
    }
    learn(left, condition, right, left_bounds);
    learn(right, mirrored(condition), left, right_bounds);
    if (condition == Condition::Equal && function_.is_constant(right) && function_[right].bits() == 0)
        learn_from_zero(left);
}

/// `(n & 1) == 0` says that `n` is even, and so does `n % 2 == 0`.
void BranchFacts::learn_from_zero(Value zero) {
    auto untruncated = [&](Value value) {
        return function_[value].op == Op::Truncate ? function_[value].args[0] : value;
    };
    const Inst& tested = function_[untruncated(zero)];
    if ((tested.op != Op::And && tested.op != Op::Remainder) || !function_.is_constant(tested.args[1])) return;
    auto low_half = static_cast<uint32_t>(function_[tested.args[1]].bits());
    int count = tested.op == Op::And ? std::countr_one(low_half) : std::countr_zero(low_half);
    Value subject = untruncated(tested.args[0]);
    if (count == 0 || has(function_[subject].op, OpInfo::Floating)) return;
    learn(subject, Condition::Equal, none<Value>, evident_range(subject));
    facts_.back().low_zeros = static_cast<uint8_t>(count);
}

void BranchFacts::enter(Block block) {
    block_ = block;
    auto predecessors = function_.predecessors(block);
    if (predecessors.size() != 1) return;
    const Inst& branch = function_[function_.terminator(predecessors[0].block)];
    if (branch.op != Op::Branch) return;
    bool is_taken = predecessors[0].position == 0;
    Value subject = function_.resolve(branch.args[0]);
    Inst test = function_[subject];
    if (test.op == Op::Compare && (is_taken || has_opposite(test.condition())))
        learn_comparison(is_taken ? test.condition() : opposite(test.condition()), test.args[0], test.args[1]);
    else
        learn_comparison(is_taken ? Condition::NotEqual : Condition::Equal, subject, zero_);
}

} // namespace qbecc
