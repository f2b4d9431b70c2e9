// Division by a constant becomes a multiplication by its scaled reciprocal, and a remainder whose quotient is at hand
// becomes a multiplication and a subtraction.
//
// With m = ceil(2^s / d) and the excess e = m * d - 2^s, n / d equals (n * m) >> s whenever n * e < 2^s. The least such
// s is taken, so a dividend with a known range gets a short multiplier.
#include <bit>

#include "analysis/ranges.hpp"
#include "opt/passes.hpp"
#include "opt/values/folder.hpp"

namespace qbecc {
namespace {

using Wide = evaluation::UnsignedWide;

constexpr uint32_t max_pairing_distance = 6; ///< in divisions, between a quotient and its remainder

struct Reciprocal {
    Wide multiplier;
    unsigned shift;
};

/// `divisor` is below 2^63, and no power of two.
Reciprocal reciprocal_of(uint64_t divisor, uint64_t largest_dividend, unsigned least_shift) {
    Wide quotient = 0;
    uint64_t remainder = 1;
    for (unsigned shift = 0;; ++shift) {
        if (shift >= least_shift && Wide{divisor - remainder} * largest_dividend >> shift == 0)
            return {quotient + 1, shift};
        remainder *= 2;
        quotient = 2 * quotient + (remainder >= divisor);
        if (remainder >= divisor) remainder -= divisor;
    }
}

bool is_remainder(Op op) { return op == Op::Remainder || op == Op::RemainderUnsigned; }
bool is_signed_division(Op op) { return op == Op::Divide || op == Op::Remainder; }

class Quotients {
public:
    Quotients(Function& function, const TargetTraits& target, Value position)
        : function_(function), target_(target), build_(function, target, position) {}

    /// What replaces the division, or `none`.
    Value lower(Inst inst, Range range) {
        Value dividend = inst.args[0];
        uint64_t divisor = function_[inst.args[1]].bits();
        bool is_signed = is_signed_division(inst.op);
        bool negates = is_signed && as_signed(inst.type, divisor) < 0;
        if (negates) divisor = -divisor & mask_of(inst.type);
        if (divisor <= 1) return none<Value>;
        if (range.low >= 0 && is_remainder(inst.op) && std::has_single_bit(divisor))
            return build_.make(Op::And, dividend, divisor - 1);
        Value quotient = range.low >= 0 ? of_unsigned(dividend, divisor, range.high)
                         : is_signed    ? of_signed(dividend, divisor)
                                        : of_unsigned(dividend, divisor, mask_of(inst.type));
        if (quotient == none<Value>) return quotient;
        if (is_remainder(inst.op))
            return build_.make(Op::Subtract, dividend, build_.make(Op::Multiply, quotient, divisor));
        return negates ? build_.make(Inst::make(Op::Negate, inst.type, quotient)) : quotient;
    }

private:
    Value of_unsigned(Value dividend, uint64_t divisor, uint64_t largest) {
        Type type = function_.type_of(dividend);
        if (std::has_single_bit(divisor)) return build_.make(Op::ShiftRight, dividend, std::countr_zero(divisor));
        if (divisor > largest / 2)
            return build_.reinterpret(
                type, build_.compare(Condition::AboveEqual, dividend, function_.constant(type, divisor)));
        auto [multiplier, shift] = reciprocal_of(divisor, largest, 0);
        for (Type product : {type, Type::Long}) {
            if (multiplier > mask_of(product) / largest) continue;
            Value scaled = build_.make(Op::Multiply, build_.reinterpret(product, dividend), low(multiplier));
            return build_.reinterpret(type, build_.make(Op::ShiftRight, scaled, shift));
        }
        if (type == Type::Long && !target_.has_multiply_high) return none<Value>;
        if (type == Type::Long && multiplier <= UINT64_MAX) {
            Reciprocal high = reciprocal_of(divisor, largest, 64);
            return build_.make(Op::ShiftRight, build_.make(Op::MultiplyHighUnsigned, dividend, low(high.multiplier)),
                               high.shift - 64);
        }
        // The multiplier has one bit too many. A smaller dividend cures that; else the top bit is added on its own.
        if (unsigned zeros = std::countr_zero(divisor); zeros > 0)
            return of_unsigned(build_.make(Op::ShiftRight, dividend, zeros), divisor >> zeros, largest >> zeros);
        if (type == Type::Word) {
            Value wide = build_.reinterpret(Type::Long, dividend);
            Value part = build_.make(Op::ShiftRight, build_.make(Op::Multiply, wide, low(multiplier) & UINT32_MAX), 32);
            return build_.reinterpret(type, build_.make(Op::ShiftRight, build_.make(Op::Add, part, wide), shift - 32));
        }
        Value part = build_.make(Op::MultiplyHighUnsigned, dividend, low(multiplier));
        Value half_gap = build_.make(Op::ShiftRight, build_.make(Op::Subtract, dividend, part), 1);
        return build_.make(Op::ShiftRight, build_.make(Op::Add, half_gap, part), shift - 65);
    }

    /// Shifts round down, so a negative dividend needs a correction towards zero.
    Value of_signed(Value dividend, uint64_t divisor) {
        Type type = function_.type_of(dividend);
        unsigned bits = bit_count(type);
        auto sign = [&] { return build_.make(Op::ShiftRightSigned, dividend, bits - 1); };
        if (std::has_single_bit(divisor)) {
            unsigned shift = std::countr_zero(divisor);
            Value bias = build_.make(Op::ShiftRight, shift == 1 ? dividend : sign(), bits - shift);
            return build_.make(Op::ShiftRightSigned, build_.make(Op::Add, dividend, bias), shift);
        }
        if (type == Type::Long && !target_.has_multiply_high) return none<Value>;
        auto [multiplier, shift] = reciprocal_of(divisor, sign_bit_of(type), bits);
        Value product =
            type == Type::Long
                ? build_.make(Op::MultiplyHigh, dividend, low(multiplier))
                : build_.make(Op::Multiply, build_.extend(Type::Long, Width::Signed32, dividend), low(multiplier));
        if (multiplier > INT64_MAX) product = build_.make(Op::Add, product, dividend);
        Value floor = build_.reinterpret(type, build_.make(Op::ShiftRightSigned, product, shift % 64));
        return build_.make(Op::Subtract, floor, sign());
    }

    static uint64_t low(Wide number) { return static_cast<uint64_t>(number); }

    Function& function_;
    const TargetTraits& target_;
    Folder build_;
};

// n % 2^k == 0  =>  (n & 2^k - 1) == 0. For a positive remainder, the mask also takes in the sign.
bool mask_remainder_test(Function& function, Value test) {
    Inst inst = function[test];
    Inst tested = function[inst.args[0]];
    if (tested.op != Op::Remainder || !function.is_constant(tested.args[1])) return false;
    if (inst.op == Op::Compare && !(is_equality(inst.condition()) && function.is_constant(inst.args[1]))) return false;
    uint64_t wanted = inst.op == Op::Compare ? function[inst.args[1]].bits() : 0;
    uint64_t divisor = function[tested.args[1]].bits();
    if (!std::has_single_bit(divisor) || wanted >= divisor) return false;
    Value mask = function.constant(tested.type, (divisor - 1) | (wanted == 0 ? 0 : sign_bit_of(tested.type)));
    Value masked = function.insert_before(test, Inst::make(Op::And, tested.type, tested.args[0], mask));
    function[test].args[0] = masked;
    return true;
}

/// Rewrites a remainder if a division of the same operands runs whenever it does.
bool reuse_quotient(Function& function, const Dominators& dominators, std::span<Value> divisions, size_t position) {
    Value remainder = divisions[position];
    Inst wanted = function[remainder];
    wanted.op = wanted.op == Op::Remainder ? Op::Divide : Op::DivideUnsigned;
    size_t end = std::min(divisions.size(), position + max_pairing_distance);
    for (size_t i = position - std::min<size_t>(position, max_pairing_distance); i < end; ++i) {
        Value quotient = divisions[i];
        if (function[quotient] != wanted) continue;
        if (!dominators.dominates(function.block_of(quotient), function.block_of(remainder))) continue;
        if (i > position) {
            function.unlink(quotient);
            function.insert_before(remainder, quotient);
            std::swap(divisions[position], divisions[i]);
        }
        Value product =
            function.insert_before(remainder, Inst::make(Op::Multiply, wanted.type, quotient, wanted.args[1]));
        function[remainder] = Inst::make(Op::Subtract, wanted.type, wanted.args[0], product);
        return true;
    }
    return false;
}

bool is_integer_division(const Inst& inst) {
    return inst.op >= Op::Divide && inst.op <= Op::RemainderUnsigned && is_integer(inst.type);
}

bool has_division(const Function& function) {
    for (Value value : Indices<Value>{function.value_count()})
        if (is_integer_division(function[value])) return true;
    return false;
}

} // namespace

bool lower_division(Function& function, PassContext& context) {
    if (!has_division(function)) return false;
    const Dominators& dominators = context.flow.dominators();
    bool changed = false;
    List<Value> divisions(context.scratch);
    for (Block block : dominators.preorder) {
        for (Value value : function.instructions(block)) {
            Op op = function[value].op;
            if (is_integer_division(function[value])) divisions.push(value);
            if (op == Op::Compare || op == Op::Branch) changed |= mask_remainder_test(function, value);
        }
    }
    std::optional<Ranges> ranges;
    if (std::any_of(divisions.begin(), divisions.end(),
                    [&](Value one) { return function.is_constant(function[one].args[1]); }))
        ranges.emplace(function, context.flow, context.scratch);
    for (uint32_t i = 0; i < divisions.size(); ++i) {
        Value value = divisions[i];
        const Inst& divisor = function[function[value].args[1]];
        bool is_constant = divisor.op == Op::Constant;
        if (!is_remainder(function[value].op) || (is_constant && std::has_single_bit(divisor.bits()))) continue;
        // As a difference, the remainder no longer shows how small it is.
        if (is_constant) ranges->set(value, range_of(function, value));
        changed |= reuse_quotient(function, dominators, divisions, i);
    }
    for (Value value : divisions) {
        Inst inst = function[value];
        if (!is_integer_division(inst) || !function.is_constant(inst.args[1])) continue;
        Range range = ranges->at(inst.args[0], function.block_of(value));
        Range result = ranges->at(value, Guard{});
        if (range.low >= 0 && function[inst.args[1]].integer() > 0) {
            int64_t divisor = function[inst.args[1]].integer();
            result = {0, is_remainder(inst.op) ? divisor - 1 : range.high / divisor};
        }
        Value lowered = Quotients(function, context.target, value).lower(inst, range);
        if (lowered == none<Value>) continue;
        function.replace(value, lowered);
        ranges->set(value, result);
        changed = true;
    }
    return changed;
}

} // namespace qbecc
