#include "opt/loops/motion.hpp"

#include <bit>
#include <utility>

namespace qbecc {
namespace {

constexpr uint32_t max_compared = 48; ///< of the preheader's newest instructions, in the search for an equal one
constexpr uint32_t max_demands = 6;
constexpr uint32_t max_confinements = 16;
constexpr int32_t small_object_size = 1 << 28;
constexpr unsigned max_work = 100;
constexpr int64_t word_count = int64_t{1} << 32;
constexpr int64_t max_counted_step = 1 << 16;

uint8_t more_work(unsigned work, unsigned more) { return std::min(work + more, max_work); }

bool is_upwards(Condition condition) {
    using enum Condition;
    return condition == Less || condition == LessEqual || condition == Below || condition == BelowEqual;
}

bool is_strict(Condition condition) { return !holds(condition, Type::Word, 0, 0); }

Width width_of_test(Condition condition) { return is_unsigned(condition) ? Width::Unsigned32 : Width::Signed32; }

} // namespace

void PreheaderFolder::open(Block preheader) {
    move_before(function_.terminator(preheader));
    made_.clear();
}

Value PreheaderFolder::place(Inst inst) {
    for (uint32_t i = made_.size() - std::min(made_.size(), max_compared); i < made_.size(); ++i)
        if (function_[made_[i]] == inst) return made_[i];
    made_.push(Folder::place(inst));
    return made_.back();
}

Motions::Motions(Function& function, PassContext& context)
    : build(function, context), function_(function), context_(context),
      ranges_(function, context.flow, context.scratch), positions_(context.scratch, function.value_count()),
      motions_(context.scratch), demands_(context.scratch), confinements_(context.scratch) {
    motions_.push({});
}

void Motions::open(const LoopShape& loop, bool may_guard) {
    loop_ = &loop;
    first_motion_ = motions_.size();
    demands_.clear();
    confinements_.clear();
    build.open(loop.entry.block);
    for (Value phi : function_.phis(loop.header)) {
        std::optional<Counter> counter = loop.counter(phi);
        if (!counter) continue;
        if (function_.is_constant(counter->start))
            record(phi,
                   {function_.constant(function_.type_of(phi), 0), counter->step, function_[counter->start].integer()});
        else
            record(phi, {counter->start, counter->step});
    }
    exit_ = loop.exit_test();
    may_guard_ = may_guard && is_countable();
}

bool Motions::is_small_object(Value address) const {
    const Inst& inst = function_[address];
    if (inst.op == Op::SlotAddress) return function_.slots[inst.slot()].size < small_object_size;
    if (inst.op != Op::SymbolAddress) return false;
    const SymbolInfo& symbol = context_.module.symbols[inst.symbol()];
    return symbol.kind == SymbolKind::Data && context_.module.data[symbol.definition].size < small_object_size;
}

void Motions::learn_from(Value access) {
    const Inst& sum = function_[function_[access].args[0]];
    if (sum.op != Op::Add || !loop_->is_invariant(sum.args[0]) || confinements_.size() == max_confinements) return;
    const Inst& base = function_[sum.args[0]];
    bool is_from_start = is_small_object(sum.args[0]) && std::abs(function_[access].offset()) < small_object_size;
    if (!is_from_start && (base.op != Op::Add || !is_small_object(base.args[0]))) return;
    Value index = sum.args[1];
    if (const Inst& scaled = function_[index]; scaled.op == Op::ShiftLeft || scaled.op == Op::Multiply) {
        const Inst& factor = function_[scaled.args[1]];
        uint64_t limit = scaled.op == Op::ShiftLeft ? std::countr_zero<uint64_t>(small_object_size) : small_object_size;
        if (factor.op != Op::Constant || factor.bits() - 1 >= limit) return;
        index = scaled.args[0];
    }
    // In the access's own block, no turn computes the index and then leaves without using it.
    const Inst& extension = function_[index];
    if (extension.op == Op::Extend && function_.block_of(index) == function_.block_of(access))
        confinements_.push({index, is_from_start});
}

void Motions::record(Value value, Motion motion) {
    motion.offset = as_signed(function_.type_of(value), motion.offset);
    positions_.cover(function_.value_count());
    positions_[value] = motions_.size();
    motions_.push(motion);
}

const Motion* Motions::of(Value value) const {
    return positions_.covers(value) && positions_[value] >= first_motion_ ? &motions_[positions_[value]] : nullptr;
}

bool Motions::visit(Value value) {
    Inst inst = function_[value];
    if (!is_integer(inst.type) || !has(inst.op, OpInfo::Pure)) return false;
    if (of(inst.args[0]) == nullptr && (info(inst.op).operand_count < 2 || of(inst.args[1]) == nullptr)) return false;
    std::optional<Motion> motion = derive(value);
    if (motion) record(value, *motion);
    return motion.has_value();
}

std::optional<Motion> Motions::of_operand(Value value) {
    if (const Motion* motion = of(value)) return *motion;
    if (!loop_->is_invariant(value)) return std::nullopt;
    Inst inst = function_[value];
    Value zero = function_.constant(inst.type, 0);
    if (inst.op == Op::Constant) return Motion{zero, zero, inst.integer()};
    if (inst.op == Op::Add && function_.is_constant(inst.args[1]))
        return Motion{inst.args[0], zero, function_[inst.args[1]].integer()};
    return Motion{value, zero};
}

std::optional<Motion> Motions::derive(Value value) {
    Inst inst = function_[value];
    auto [left, right, unused] = inst.args;
    switch (inst.op) {
    case Op::Add:
    case Op::Subtract: {
        std::optional<Motion> one = of_operand(left);
        std::optional<Motion> other = of_operand(right);
        if (!one || !other) return std::nullopt;
        Motion result = sum(inst.op, *one, *other);
        result.work = more_work(one->work + other->work, inst.type == Type::Word || !function_.is_constant(right));
        return result;
    }
    case Op::Multiply:
        if (of(left) == nullptr) std::swap(left, right);
        return loop_->is_invariant(right) ? std::optional(product(*of(left), right)) : std::nullopt;
    case Op::ShiftLeft: {
        if (!loop_->is_invariant(right)) return std::nullopt;
        Value factor = build.make(Op::ShiftLeft, function_.constant(inst.type, 1), right);
        return product(*of(left), factor);
    }
    case Op::Negate: return product(*of(left), function_.constant(inst.type, UINT64_MAX));
    case Op::Truncate: {
        Motion motion = *of(left);
        motion.base = build.reinterpret(Type::Word, motion.base);
        motion.step = build.reinterpret(Type::Word, motion.step);
        return motion;
    }
    case Op::Extend: return inst.width() >= Width::Signed32 ? extended(value, *of(left)) : std::nullopt;
    default: return std::nullopt;
    }
}

Motion Motions::sum(Op op, const Motion& left, const Motion& right) {
    auto offset = static_cast<int64_t>(evaluate({op, Type::Long, Type::Long}, left.offset, right.offset));
    return {build.make(op, left.base, right.base), build.make(op, left.step, right.step), offset, 0,
            left.is_guarded || right.is_guarded};
}

Motion Motions::product(Motion moving, Value factor) {
    if (function_.is_constant(factor))
        moving.offset = static_cast<int64_t>(moving.offset * function_[factor].bits());
    else
        moving.base = build.make(Op::Add, moving.base, std::exchange(moving.offset, 0));
    moving.base = build.make(Op::Multiply, moving.base, factor);
    moving.step = build.make(Op::Multiply, moving.step, factor);
    moving.work = more_work(moving.work, 1);
    return moving;
}

std::optional<Motion> Motions::extended(Value extension, Motion motion) {
    Width width = function_[extension].width();
    // Where addresses take an index, word arithmetic clears the upper half; elsewhere it extends the sign.
    bool is_free = (width == Width::Unsigned32) == context_.target.has_scaled_index;
    motion.work = more_work(motion.work, !is_free);
    if (std::optional<Motion> result = proven(extension, motion)) return result;
    return may_guard_ && motion.work > 0 ? demanded(motion, width) : std::nullopt;
}

// Two values of a narrow enough range cannot be a step apart by way of wrapping.
std::optional<Motion> Motions::proven(Value extension, Motion motion) {
    Value word = function_[extension].args[0];
    Width width = function_[extension].width();
    Range range = ranges_.at(word, loop_->header);
    bool is_confined = false;
    for (const Confinement& confinement : confinements_) {
        if (confinement.extension != extension) continue;
        is_confined = true;
        int64_t reach = 2 * small_object_size;
        Range inside = range.intersected({width == Width::Unsigned32 ? 0 : -reach, reach});
        if (confinement.is_from_start && !inside.is_empty()) range = inside;
    }
    Range step = ranges_.at(motion.step, loop_->header);
    if (width == Width::Unsigned32 && range.low < 0) {
        // A count by ones that stays below something never reaches the highest word.
        bool is_stopped = exit_ && word == exit_->counter.phi && exit_->offset == 1 && step.is_within({1, 1}) &&
                          exit_->condition == Condition::Below && function_.is_constant(motion.base) &&
                          motion.offset >= 0;
        if (!is_stopped) return std::nullopt;
    } else if (!is_confined && range.high - range.low + std::max(step.high, -step.low) >= word_count) {
        return std::nullopt;
    }
    if (!function_.is_constant(motion.base) &&
        !Range{range.low - motion.offset, range.high - motion.offset}.is_within(Range::of(Type::Word)))
        motion.base = build.make(Op::Add, motion.base, std::exchange(motion.offset, 0));
    if (function_.is_constant(motion.base)) {
        motion.offset = as_signed(Type::Word, motion.offset + function_[motion.base].integer());
        motion.base = function_.constant(Type::Word, 0);
    }
    motion.base = wide(motion.base);
    motion.step = wide(motion.step);
    return motion;
}

std::optional<Motion> Motions::demanded(Motion motion, Width width) {
    motion.base = wide(motion.base, width);
    motion.step = wide(motion.step);
    motion.is_guarded = true;
    for (Demand& demand : demands_) {
        if (demand.base != motion.base || demand.step != motion.step || demand.width != width) continue;
        demand.lowest = std::min(demand.lowest, motion.offset);
        demand.highest = std::max(demand.highest, motion.offset);
        return motion;
    }
    if (demands_.size() == max_demands) return std::nullopt;
    demands_.push({motion.base, motion.step, width, motion.offset, motion.offset});
    return motion;
}

bool Motions::heads_for_bound() const {
    if (!exit_ || !function_.is_constant(exit_->counter.step) || exit_->condition == Condition::Equal) return false;
    int64_t step = function_[exit_->counter.step].integer();
    if (step == 0 || step > max_counted_step || step < -max_counted_step) return false;
    return exit_->condition == Condition::NotEqual || is_upwards(exit_->condition) == (step > 0);
}

bool Motions::is_countable() const {
    if (!heads_for_bound()) return false;
    if (exit_->condition == Condition::NotEqual) return std::abs(function_[exit_->counter.step].integer()) == 1;
    return function_.type_of(exit_->counter.phi) == Type::Word;
}

Value Motions::bound() {
    return exit_->bound == none<Value> ? function_.constant(function_.type_of(exit_->counter.phi), 0) : exit_->bound;
}

/// In the direction that the exit's counter moves.
Value Motions::distance(Value from, Value to) {
    if (function_[exit_->counter.step].integer() < 0) std::swap(from, to);
    return build.make(Op::Subtract, to, from);
}

Motions::SureRepeats Motions::sure_repeats() {
    if (!heads_for_bound()) return {};
    return sure_passes({exit_->counter.start, exit_->counter.step, exit_->offset}, exit_->condition, bound());
}

// As if the exit's test were also made before the first turn. As a rule it was, so the condition folds.
Motions::SureRepeats Motions::sure_turns() {
    if (!heads_for_bound()) return {};
    auto earlier =
        static_cast<int64_t>(static_cast<uint64_t>(exit_->offset) - function_[exit_->counter.step].integer());
    return sure_passes({exit_->counter.start, exit_->counter.step, earlier}, exit_->condition, bound());
}

Value Motions::test_on_entry(Condition relation, Value left, Value right) {
    Value test = build.compare(relation, left, right);
    const Inst inst = function_[test];
    if (inst.op != Op::Compare) return test;
    bool is_with_zero = function_.is_constant(inst.args[1]) && function_[inst.args[1]].bits() == 0;
    const Guards& guards = ranges_.guards();
    std::optional<bool> outcome = guards.outcome(inst.condition(), inst.args[0],
                                                 is_with_zero ? none<Value> : inst.args[1], guards.at(loop_->header));
    return outcome ? function_.constant(Type::Word, *outcome) : test;
}

// A value that moves away from its limit passes until it wraps.
Motions::SureRepeats Motions::sure_passes(const Motion& motion, Condition relation, Value limit) {
    if (!function_.is_constant(motion.step) || relation == Condition::Equal) return {};
    int64_t step = function_[motion.step].integer();
    if (step < -max_counted_step || step > max_counted_step) return {};
    auto stride = static_cast<uint64_t>(std::abs(step));
    if (!std::has_single_bit(stride)) return {};
    Type type = function_.type_of(limit);
    Value first = build.make(Op::Add, motion.base, motion.offset);
    Value end = limit;
    if (relation != Condition::NotEqual && is_upwards(relation) != (step > 0)) {
        uint64_t lowest = is_unsigned(relation) ? 0 : Range::of(type).low;
        end = function_.constant(type, step > 0 ? lowest - 1 : lowest);
    }
    Value gap = step > 0 ? build.make(Op::Subtract, end, first) : build.make(Op::Subtract, first, end);
    return {build.reinterpret(Type::Long, build.make(Op::ShiftRight, gap, std::countr_zero(stride))),
            relation == Condition::NotEqual ? function_.constant(Type::Word, 1)
                                            : test_on_entry(relation, first, limit)};
}

/// The turns after the first that a countable loop would take if its counter could not wrap. It is negative if the test
/// fails by more than a step at once, and is an overestimate unless the step is a power of two.
Value Motions::repeats() {
    const Counter& counter = exit_->counter;
    int64_t step = function_[counter.step].integer();
    if (exit_->condition == Condition::NotEqual)
        return build.reinterpret(Type::Long, distance(build.make(Op::Add, counter.start, exit_->offset), bound()));
    Width width = width_of_test(exit_->condition);
    Value gap = distance(wide(counter.start, width), wide(bound(), width));
    auto stride = static_cast<uint64_t>(std::abs(step));
    int64_t lead = step > 0 ? exit_->offset : -exit_->offset;
    Value rounded = build.make(Op::Add, gap, stride - is_strict(exit_->condition) - lead);
    return build.make(Op::ShiftRightSigned, rounded, std::bit_width(stride) - 1);
}

/// Whether the exit's test is passed before the counter can wrap: the step is one, and the test strict and true at the
/// start.
bool Motions::is_counted_exactly() {
    const Counter& counter = exit_->counter;
    if (function_.type_of(counter.phi) != Type::Word) return false;
    if (exit_->condition == Condition::NotEqual) return true;
    int64_t step = function_[counter.step].integer();
    if (std::abs(step) != 1 || exit_->offset != step) return false;
    Range limit = ranges_.at(bound(), loop_->header);
    bool may_be_extreme =
        is_unsigned(exit_->condition) || (step > 0 ? limit.high == INT32_MAX : limit.low == INT32_MIN);
    if (!is_strict(exit_->condition) && may_be_extreme) return false;
    std::optional<bool> starts = decide(exit_->condition, ranges_.at(counter.start, loop_->header), limit);
    const Guards& guards = ranges_.guards();
    return starts ? *starts
                  : guards.outcome(exit_->condition, counter.start, exit_->bound, guards.at(loop_->header)) == true;
}

Value Motions::exact_repeats(bool is_guarded) {
    if (!is_countable()) return none<Value>;
    auto stride = static_cast<uint64_t>(std::abs(function_[exit_->counter.step].integer()));
    return (is_guarded && std::has_single_bit(stride)) || is_counted_exactly() ? repeats() : none<Value>;
}

// Each long that must fit a word is moved to the unsigned range. All fit if their union has no upper half.
Value Motions::build_guard() {
    Value count = repeats();
    Value all = function_.constant(Type::Long, 0);
    auto demand_fit = [&](Value value, int64_t offset, Width width) {
        Value moved = build.make(Op::Add, value, offset - Range::of(width, Type::Long).low);
        if (!range_of(function_, moved).is_within({0, word_count - 1})) all = build.make(Op::Or, all, moved);
    };
    auto meet = [&](const Demand& demand) {
        Value last = build.make(Op::Add, demand.base, build.make(Op::Multiply, count, demand.step));
        Range step = range_of(function_, demand.step);
        if (step.high >= 0 && demand.lowest < 0) demand_fit(demand.base, demand.lowest, demand.width);
        if (step.low < 0 && demand.highest > 0) demand_fit(demand.base, demand.highest, demand.width);
        if (step.high >= 0) demand_fit(last, demand.highest, demand.width);
        if (step.low < 0) demand_fit(last, demand.lowest, demand.width);
    };
    if (!is_counted_exactly()) {
        demand_fit(count, 0, Width::Unsigned32);
        if (exit_->condition != Condition::NotEqual) {
            Width width = width_of_test(exit_->condition);
            meet({wide(exit_->counter.start, width), wide(exit_->counter.step), width, exit_->offset, exit_->offset});
        }
    }
    for (const Demand& demand : demands_) meet(demand);
    return build.compare(Condition::Equal, build.make(Op::ShiftRight, all, 32), function_.constant(Type::Long, 0));
}

} // namespace qbecc
