#include "analysis/known_bits.hpp"

#include <algorithm>

namespace qbecc {
namespace {

constexpr int step_limit = 12; ///< instructions that one question may look at
constexpr size_t widest_phi = 4;

/// Every bit up to the highest that is set.
uint64_t smeared(uint64_t bits) { return low_mask(std::bit_width(bits)); }

class Search {
public:
    explicit Search(const Function& function) : function_(function) {}

    uint64_t bits(Value value) {
        const Inst& inst = function_[value];
        if (inst.op == Op::Constant) return inst.bits();
        return --steps_left_ < 0 ? mask_of(inst.type) : bits_of_result(value, inst) & mask_of(inst.type);
    }

    Range range(Value value) {
        const Inst& inst = function_[value];
        if (inst.op == Op::Constant) return {inst.integer(), inst.integer()};
        Range whole = Range::of(inst.type);
        if (--steps_left_ < 0) return whole;
        Range result = range_of_result(value, inst);
        return result.is_within(whole) ? result : whole;
    }

private:
    static constexpr Range anything = Range::of(Type::Long);

    /// The right operand, if it is a positive constant.
    int64_t positive_constant(const Inst& inst) const {
        const Inst& right = function_[inst.args[1]];
        return right.op == Op::Constant ? std::max<int64_t>(right.integer(), 0) : 0;
    }
    std::optional<unsigned> shift_count(const Inst& inst) const {
        const Inst& right = function_[inst.args[1]];
        if (right.op != Op::Constant) return std::nullopt;
        return right.bits() & (bit_count(inst.type) - 1);
    }

    uint64_t bits_of_result(Value value, const Inst& inst) {
        auto [left, right, third] = inst.args;
        uint64_t all = mask_of(inst.type);
        switch (inst.op) {
        case Op::Compare: return 1;
        case Op::Load: return extend_bits(inst.type, inst.width(), all);
        case Op::Extend: return extend_bits(inst.type, inst.width(), bits(left));
        case Op::Copy:
        case Op::Truncate: return bits(left);
        case Op::And: {
            uint64_t mask = bits(right);
            return mask & bits(left);
        }
        case Op::Or:
        case Op::Xor: return bits_of_either(left, right, all);
        case Op::Select: return bits_of_either(right, third, all);
        case Op::Add:
        case Op::Multiply: {
            uint64_t one = bits(left);
            uint64_t other = bits(right);
            return inst.op == Op::Add ? bits_of_sum(one, other) : bits_of_product(one, other);
        }
        case Op::ShiftLeft:
        case Op::ShiftRight:
        case Op::ShiftRightSigned:
        case Op::RotateRight:
            if (auto count = shift_count(inst)) return evaluate({inst.op, inst.type, inst.type}, bits(left), *count);
            return inst.op == Op::ShiftRight ? smeared(bits(left)) : all;
        case Op::DivideUnsigned: return smeared(bits(left));
        case Op::RemainderUnsigned: return smeared(bits(right));
        case Op::Phi: {
            if (function_.operands(value).size() > widest_phi) return all;
            uint64_t merged = 0;
            for (Value operand : function_.operands(value))
                if (merged != all) merged |= operand == none<Value> ? all : bits(operand);
            return merged;
        }
        default: return all;
        }
    }
    uint64_t bits_of_either(Value one, Value other, uint64_t all) {
        uint64_t first = bits(other);
        return first == all ? all : first | bits(one);
    }
    static uint64_t bits_of_sum(uint64_t one, uint64_t other) {
        uint64_t either = one | other;
        return (one & other) == 0 ? either : (smeared(either) << 1 | 1) & ~low_mask(std::countr_zero(either));
    }
    static uint64_t bits_of_product(uint64_t one, uint64_t other) {
        return low_mask(std::bit_width(one) + std::bit_width(other)) &
               ~low_mask(std::countr_zero(one) + std::countr_zero(other));
    }

    /// As if the arithmetic did not wrap.
    Range range_of_result(Value value, const Inst& inst) {
        auto [left, right, third] = inst.args;
        switch (inst.op) {
        case Op::Compare: return {0, 1};
        case Op::Load: return Range::of(inst.width(), inst.type);
        case Op::Extend: {
            Range limit = Range::of(inst.width(), inst.type);
            Range operand = range(left);
            return operand.is_within(limit) ? operand : limit;
        }
        case Op::Copy:
        case Op::Truncate: return range(left);
        case Op::Add:
        case Op::Subtract:
        case Op::Multiply: return range_of_arithmetic(inst);
        case Op::Negate: return combined(Op::Subtract, {0, 0}, range(left));
        case Op::ShiftLeft: {
            unsigned count = shift_count(inst).value_or(63);
            int64_t factor = int64_t{1} << count;
            return count == 63 ? anything : combined(Op::Multiply, range(left), {factor, factor});
        }
        case Op::ShiftRightSigned: {
            Range operand = range(left);
            if (auto count = shift_count(inst)) return {operand.low >> *count, operand.high >> *count};
            return operand.joined({0, 0});
        }
        case Op::Divide:
        case Op::DivideUnsigned:
        case Op::Remainder:
        case Op::RemainderUnsigned: return range_of_division(inst);
        case Op::And:
        case Op::Or:
        case Op::Xor:
        case Op::ShiftRight: {
            auto most = static_cast<int64_t>(bits_of_result(value, inst));
            return most < 0 ? anything : Range{0, most};
        }
        case Op::Select: {
            Range first = range(right);
            return first.joined(range(third));
        }
        case Op::Phi: return range_of_phi(value);
        default: return anything;
        }
    }
    Range range_of_arithmetic(const Inst& inst) {
        Range left = range(inst.args[0]);
        return Range::of(inst.type).is_within(left) ? anything : combined(inst.op, left, range(inst.args[1]));
    }
    Range range_of_division(const Inst& inst) {
        int64_t divisor = positive_constant(inst);
        if (divisor == 0) return anything;
        if (inst.op == Op::RemainderUnsigned) return {0, divisor - 1};
        Range left = range(inst.args[0]);
        if (inst.op == Op::Remainder) return {left.low < 0 ? 1 - divisor : 0, divisor - 1};
        if (inst.op == Op::Divide || left.low >= 0) return {left.low / divisor, left.high / divisor};
        return divisor == 1 ? anything : Range{0, static_cast<int64_t>(mask_of(inst.type) / divisor)};
    }
    Range range_of_phi(Value phi) {
        auto operands = function_.operands(phi);
        if (operands.empty() || operands.size() > widest_phi) return anything;
        Range whole = Range::of(function_.type_of(phi));
        Range merged{INT64_MAX, INT64_MIN};
        for (Value operand : operands) {
            if (operand == none<Value>) return anything;
            merged = merged.joined(range(operand));
            if (whole.is_within(merged)) break;
        }
        return merged;
    }

    const Function& function_;
    int steps_left_ = step_limit;
};

} // namespace

uint64_t possible_bits(const Function& function, Value value) { return Search(function).bits(value); }

Range range_of(const Function& function, Value value) { return Search(function).range(value); }

Range combined(Op op, Range left, Range right) {
    Range result{INT64_MAX, INT64_MIN};
    for (int64_t one : {left.low, left.high}) {
        for (int64_t other : {right.low, right.high}) {
            int64_t corner = 0;
            bool overflows = op == Op::Add        ? __builtin_add_overflow(one, other, &corner)
                             : op == Op::Subtract ? __builtin_sub_overflow(one, other, &corner)
                                                  : __builtin_mul_overflow(one, other, &corner);
            if (overflows) return Range::of(Type::Long);
            result = result.joined({corner, corner});
        }
    }
    return result;
}

bool may_fault(const Function& function, const Inst& inst) {
    if (inst.op < Op::Divide || inst.op > Op::RemainderUnsigned) return has(inst.op, OpInfo::MayFault);
    if (is_float(inst.type)) return false;
    const Inst& divisor = function[inst.args[1]];
    return divisor.op != Op::Constant || divisor.integer() == 0 || divisor.integer() == -1;
}

std::optional<bool> decide(Condition condition, Range left, Range right) {
    if (narrowed(left, condition, right).is_empty()) return false;
    if (narrowed(left, opposite(condition), right).is_empty()) return true;
    return std::nullopt;
}

Range narrowed(Range left, Condition condition, Range right) {
    constexpr Range empty{1, 0};
    if (is_unsigned(condition)) {
        bool is_upper_bound = condition == Condition::Below || condition == Condition::BelowEqual;
        if (right.low < 0) return left.low >= 0 && right.high < 0 && !is_upper_bound ? empty : left;
        if (left.low < 0 && !is_upper_bound) return left;
        left.low = std::max<int64_t>(left.low, 0);
    }
    switch (with_signedness(condition, true)) {
    case Condition::Equal: return left.intersected(right);
    case Condition::Less: return right.high == INT64_MIN ? empty : left.intersected({INT64_MIN, right.high - 1});
    case Condition::LessEqual: return left.intersected({INT64_MIN, right.high});
    case Condition::Greater: return right.low == INT64_MAX ? empty : left.intersected({right.low + 1, INT64_MAX});
    case Condition::GreaterEqual: return left.intersected({right.low, INT64_MAX});
    default:
        if (right.low != right.high) return left;
        if (left.low == left.high) return left.low == right.low ? empty : left;
        return {left.low + (left.low == right.low), left.high - (left.high == right.low)};
    }
}

} // namespace qbecc
