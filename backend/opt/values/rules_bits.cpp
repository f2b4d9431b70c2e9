// The folder's rules for bitwise operations, shifts, extensions, comparisons and selects.
#include <algorithm>
#include <tuple>

#include "opt/values/rules.hpp"

namespace qbecc {
namespace {

constexpr unsigned strip_limit = 4;

Condition unsigned_form(Condition condition) {
    return is_equality(condition) ? condition : with_signedness(condition, false);
}

} // namespace

std::optional<BitField> as_bit_field(const Function& function, Value value) {
    const Inst& outer = function[value];
    bool shifts = outer.op == Op::ShiftRight || outer.op == Op::ShiftRightSigned;
    if ((!shifts && outer.op != Op::And) || !function.is_constant(outer.args[1])) return std::nullopt;
    const Inst& inner = function[outer.args[0]];
    if (inner.op != (shifts ? Op::ShiftLeft : Op::ShiftRight) || !function.is_constant(inner.args[1]))
        return std::nullopt;
    uint64_t all = mask_of(outer.type);
    uint64_t first = function[inner.args[1]].bits() % bit_count(outer.type);
    uint64_t second = function[outer.args[1]].bits();
    return BitField{inner.args[0],
                    (shifts ? (all << second % bit_count(outer.type) & all) >> first : second << first) & all};
}

Value Folder::for_zero_test(Value value) {
    std::optional<BitField> field = as_bit_field(function_, value);
    bool fits = field && (function_.type_of(value) == Type::Word || field->mask <= INT32_MAX);
    return fits ? make(Op::And, field->whole, field->mask) : value;
}

/// The value as an `And` with a constant, which a zero extension within a word also is.
Rules::Match Rules::masked(Value value) const {
    const Inst& inst = function_[value];
    if (inst.op != Op::Extend || inst.type != Type::Word || is_signed(inst.width()))
        return with_constant(value, Op::And);
    return {inst.args[0], low_mask(8 * inst.access_size())};
}

/// An earlier value that has the same `demanded` bits.
Value Rules::stripped(Value value, uint64_t demanded) {
    for (unsigned step = 0; step < strip_limit; ++step) {
        const Inst& inst = function_[value];
        auto [left, right, unused] = inst.args;
        switch (inst.op) {
        case Op::And:
            if (!is_constant(right) || (demanded & ~bits_in(right)) != 0) return value;
            break;
        case Op::Extend:
            if (inst.type != Type::Word || (demanded & ~low_mask(8 * inst.access_size())) != 0) return value;
            break;
        case Op::Add:
            if (!is_constant(right) || (bits_in(right) & low_mask(std::bit_width(demanded))) != 0) return value;
            break;
        case Op::Or:
        case Op::Xor:
            if ((possible_bits(function_, right) & demanded) == 0) break;
            if ((possible_bits(function_, left) & demanded) != 0) return value;
            left = right;
            break;
        default: return value;
        }
        value = left;
    }
    return value;
}

/// The comparison with the opposite outcome, or `none`.
Value Rules::inverted(Value boolean) {
    Inst inst = at(boolean);
    if (inst.op != Op::Compare || !has_opposite(inst.condition())) return none<Value>;
    return folder_.compare(opposite(inst.condition()), inst.args[0], inst.args[1]);
}

Value Rules::bitwise_and() {
    if (x_ == y_) return x_;
    if (!is_constant(y_)) {
        // a & (a | b)  =>  a
        if (partner(y_, Op::Or, x_) != none<Value>) return x_;
        return partner(x_, Op::Or, y_) != none<Value> ? y_ : keep;
    }
    uint64_t mask = bits_in(y_);
    uint64_t possible = possible_bits(function_, x_);
    if ((possible & mask) == 0) return constant(0);
    if ((possible & ~mask) == 0) return x_;
    if (Value simpler = stripped(x_, mask); simpler != x_) return become(Op::And, simpler, y_);
    // (a & c) & d  =>  a & (c & d)
    if (Match inner = masked(x_)) return become(Op::And, inner.operand, inner.constant & mask);
    // (a | c) & d  =>  d, if c covers d
    if (Match inner = with_constant(x_, Op::Or); inner && (mask & ~inner.constant) == 0) return y_;
    // extend(a) & c  =>  extend(a & c), if c lies within a
    if (Inst left = at(x_); left.op == Op::Extend && type_ == Type::Long && mask <= low_mask(8 * left.access_size()))
        return become(Inst::extend(type_, Width::Unsigned32, folder_.make(Op::And, left.args[0], mask)));
    for (unsigned size : {1U, 2U, 4U})
        if (mask == low_mask(8 * size))
            return become(Inst::extend(type_, width_for(size, type_), folder_.reinterpret(Type::Word, x_)));
    return keep;
}

Value Rules::bitwise_or() {
    bool is_or = inst_.op == Op::Or;
    if (x_ == y_) return is_or ? x_ : constant(0);
    if (!is_constant(y_)) {
        // (a ^ b) ^ b  =>  a,  (a | b) | b  =>  a | b
        if (Value rest = partner(x_, inst_.op, y_); rest != none<Value>) return is_or ? x_ : rest;
        if (Value rest = partner(y_, inst_.op, x_); rest != none<Value>) return is_or ? y_ : rest;
        // low half | high half  =>  the whole
        Inst low = at(x_);
        if (Match high = with_constant(y_, Op::And);
            high.constant == ~low_mask(32) && low.op == Op::Extend && low.width() == Width::Unsigned32 &&
            at(low.args[0]) == Inst::make(Op::Truncate, Type::Word, high.operand))
            return high.operand;
        return rotation();
    }
    uint64_t bits = bits_in(y_);
    if (bits == 0) return x_;
    if (Match inner = with_constant(x_, inst_.op))
        return become(inst_.op, inner.operand, is_or ? inner.constant | bits : inner.constant ^ bits);
    if (!is_or) return bits == 1 ? inverted(x_) : keep;
    if (bits == mask_of(type_)) return y_;
    Value simpler = stripped(x_, ~bits & mask_of(type_));
    return simpler != x_ ? become(Op::Or, simpler, y_) : keep;
}

// a << n | a >> -n  =>  a rotated right by -n
Value Rules::rotation() {
    Inst up = at(x_);
    Inst down = at(y_);
    if (up.op == Op::ShiftRight) std::swap(up, down);
    if (up.op != Op::ShiftLeft || down.op != Op::ShiftRight || up.args[0] != down.args[0]) return keep;
    if (!folder_.target_.has_rotate) return keep;
    Value left = up.args[1];
    Value right = down.args[1];
    auto is_negation = [&](Value one, Value other) { return at(one) == Inst::make(Op::Negate, Type::Word, other); };
    bool matches = is_constant(left) && is_constant(right)
                       ? bits_in(left) + bits_in(right) == bit_count(type_) && bits_in(left) * bits_in(right) != 0
                       : inst_.op == Op::Or && (is_negation(left, right) || is_negation(right, left));
    return matches ? become(Op::RotateRight, up.args[0], right) : keep;
}

Value Rules::shift() {
    if (equals(x_, 0) || equals(y_, 0)) return x_;
    if (inst_.op == Op::ShiftRightSigned && range_of(function_, x_).low >= 0) return become(Op::ShiftRight, x_, y_);
    if (is_constant(y_)) return shift_by_constant(bits_in(y_));
    uint64_t count_mask = bit_count(type_) - 1;
    if (Value simpler = stripped(y_, count_mask); simpler != y_) return become(inst_.op, x_, simpler);
    // The count is modular: 32 - n  =>  -n
    if (Inst count = at(y_);
        count.op == Op::Subtract && is_constant(count.args[0]) && (bits_in(count.args[0]) & count_mask) == 0) {
        Value negated = folder_.make(Inst::make(Op::Negate, Type::Word, stripped(count.args[1], count_mask)));
        return become(inst_.op, x_, negated);
    }
    return keep;
}

Value Rules::shift_by_constant(unsigned count) {
    Op op = inst_.op;
    unsigned bits = bit_count(type_);
    uint64_t all = mask_of(type_);
    // (a << c) << d  =>  a << (c + d)
    if (Match inner = with_constant(x_, op)) {
        uint64_t total = inner.constant % bits + count;
        if (total < bits || op == Op::RotateRight) return become(op, inner.operand, total);
        return op == Op::ShiftRightSigned ? become(op, inner.operand, bits - 1) : constant(0);
    }
    if (op == Op::RotateRight) return keep;
    uint64_t demanded = op == Op::ShiftLeft ? all >> count : all << count & all;
    if (Value simpler = stripped(x_, demanded); simpler != x_) return become(op, simpler, y_);

    if (op == Op::ShiftLeft) {
        // (a >> c) << c  =>  a & (-1 << c)
        for (Op down : {Op::ShiftRight, Op::ShiftRightSigned})
            if (Match inner = with_constant(x_, down); inner.constant == count)
                return become(Op::And, inner.operand, all << count);
        // extend(truncate(a)) << 32  =>  a << 32
        if (Inst wide = at(x_);
            wide.op == Op::Extend && wide.width() >= Width::Signed32 && count >= 32 && is(wide.args[0], Op::Truncate))
            return become(op, at(wide.args[0]).args[0], y_);
        Match product = with_constant(x_, Op::Multiply);
        return product ? become(Op::Multiply, product.operand, product.constant << count) : keep;
    }
    if ((possible_bits(function_, x_) & demanded) == 0) return constant(0);
    Match inner = with_constant(x_, Op::ShiftLeft);
    if (inner.constant != count) return keep;
    // (a << c) >> c  =>  the low part of a, extended
    if (op == Op::ShiftRight) return become(Op::And, inner.operand, all >> count);
    unsigned kept = bits - count;
    if (range_of(function_, inner.operand).is_within(Range::of_signed(kept))) return inner.operand;
    if (kept != 8 && kept != 16 && kept != 32) return keep;
    return become(
        Inst::extend(type_, width_for(kept / 8, type_, true), folder_.reinterpret(Type::Word, inner.operand)));
}

Value Rules::extend() {
    Width width = inst_.width();
    unsigned size = inst_.access_size();
    Range limit = Range::of(width, type_);
    Inst operand = at(x_);
    // extend(truncate(a))  =>  a, if it fits
    if (type_ == Type::Long && operand.op == Op::Truncate && range(operand.args[0]).is_within(limit))
        return operand.args[0];
    if (size == 4) {
        // An extension of a narrower one is one extension.
        if (operand.op == Op::Extend && (is_signed(width) || !is_signed(operand.width())))
            return become(Inst::extend(type_, operand.width(), operand.args[0]));
        if (is_signed(width) && range_of(function_, x_).low >= 0) inst_.detail = raw(Width::Unsigned32);
        return keep;
    }
    if (range(x_).is_within(limit)) {
        if (type_ == Type::Word) return x_;
        if (operand.op != Op::Extend)
            return become(Inst::extend(type_, is_signed(width) ? Width::Signed32 : Width::Unsigned32, x_));
    }
    Value simpler = stripped(x_, low_mask(8 * size));
    if (simpler != x_) return become(Inst::extend(type_, width, simpler));
    Match inner = with_constant(x_, Op::And);
    if (!inner || type_ != Type::Word || is_signed(width)) return keep;
    return become(Op::And, inner.operand, inner.constant & low_mask(8 * size));
}

Value Rules::truncate() {
    if (Value simpler = stripped(x_, mask_of(Type::Word)); simpler != x_) return become(Op::Truncate, simpler);
    Inst wide = at(x_);
    auto [left, right, unused] = wide.args;
    auto is_widened = [&](Value value) { return is_constant(value) || is(value, Op::Extend); };
    auto narrow = [&](Value value) { return folder_.reinterpret(Type::Word, value); };
    switch (wide.op) {
    case Op::Extend: return wide.width() >= Width::Signed32 ? left : become(Inst::extend(type_, wide.width(), left));
    case Op::ShiftLeft:
        if (!is_constant(right)) return keep;
        if (bits_in(right) % 64 >= 32) return constant(0);
        return is_widened(left) ? become(wide.op, narrow(left), right) : keep;
    case Op::Add:
    case Op::Subtract:
    case Op::Multiply:
    case Op::And:
    case Op::Or:
    case Op::Xor: {
        if (!is_widened(left) || !is_widened(right)) return keep;
        Value first = narrow(left);
        return become(wide.op, first, narrow(right));
    }
    default: return keep;
    }
}

Value Rules::compare() {
    Condition condition = inst_.condition();
    if (auto outcome = folder_.outcome_here(condition, x_, y_)) return constant(*outcome);
    if (is_float(condition)) {
        if (!is(x_, Op::FloatExtend)) return keep;
        Value right = as_single(y_);
        return right == none<Value> ? keep : become(condition, as_single(x_), right);
    }
    // Two distances from one base. Those from an object's address do not wrap.
    Type type = function_.type_of(x_);
    Match left = as_sum(x_);
    Match right = as_sum(y_);
    if (left.operand == right.operand) {
        if (is_equality(condition) || x_ == y_) return constant(holds(condition, type, left.constant, right.constant));
        if (is(left.operand, Op::SlotAddress) && (left.constant | right.constant) <= INT32_MAX)
            return constant(holds(condition, type, left.constant, right.constant));
    }
    Range bounds = range(y_);
    if (!Range::of(type).is_within(bounds))
        if (auto outcome = decide(condition, range(x_), bounds)) return constant(*outcome);
    if (is(x_, Op::Extend) && type == Type::Long) return compare_extensions();
    return is_constant(y_) ? compare_with_constant() : keep;
}

// extend(a) < extend(b)  =>  a < b
Value Rules::compare_extensions() {
    Inst left = at(x_);
    Inst right = at(y_);
    bool sign = is_signed(left.width());
    bool is_alike =
        right.op == Op::Constant
            ? Range{right.integer(), right.integer()}.is_within(Range::of(width_for(4, Type::Long, sign), Type::Long))
            : right.op == Op::Extend && is_signed(right.width()) == sign;
    if (!is_alike) return keep;
    Condition condition = sign ? inst_.condition() : unsigned_form(inst_.condition());
    Value narrow = folder_.reinterpret(Type::Word, x_);
    return become(condition, narrow, folder_.reinterpret(Type::Word, y_));
}

// a / c >= k  =>  a >= c * k. Division rounds towards zero, so for k below 1 it is a > c * (k - 1).
Value Rules::compare_quotient() {
    using enum Condition;
    Inst quotient = at(x_);
    Condition condition = inst_.condition();
    if (!is_constant(quotient.args[1]) || is_unsigned(condition) != (quotient.op == Op::DivideUnsigned)) return keep;
    int64_t divisor = at(quotient.args[1]).integer();
    int64_t least = at(y_).integer();
    if (divisor <= 0 || !fits_signed(divisor, 15) || !fits_signed(least, 15)) return keep;
    if (is_unsigned(condition) && least < 0) return keep;
    least += condition == Greater || condition == LessEqual || condition == Above || condition == BelowEqual;
    if (is_unsigned(condition) && least == 0) return keep;
    bool is_upper_bound = condition == Less || condition == LessEqual || condition == Below || condition == BelowEqual;
    Condition at_least = is_unsigned(condition) ? AboveEqual : GreaterEqual;
    int64_t bound = least > 0 ? least * divisor : (least - 1) * divisor + 1;
    return become(is_upper_bound ? opposite(at_least) : at_least, quotient.args[0],
                  function_.constant(quotient.type, bound));
}

// (a > b) - (a < b) < 0  =>  a < b
Value Rules::compare_three_way() {
    auto as_greater = [&](Value value) {
        Inst test = at(value);
        bool is_less = test.condition() == Condition::Less || test.condition() == Condition::Below;
        return is_less ? Inst::compare(mirrored(test.condition()), test.args[1], test.args[0]) : test;
    };
    Inst first = as_greater(at(x_).args[0]);
    Inst second = as_greater(at(x_).args[1]);
    Condition order = first.condition();
    Condition condition = inst_.condition();
    if ((order != Condition::Greater && order != Condition::Above) || is_unsigned(condition) ||
        second != Inst::compare(order, first.args[1], first.args[0]))
        return keep;
    return become(order == Condition::Above ? unsigned_form(condition) : condition, first.args[0], first.args[1]);
}

Value Rules::compare_with_constant() {
    using enum Condition;
    Condition condition = inst_.condition();
    Inst left = at(x_);
    uint64_t bits = bits_in(y_);
    auto operand = [&](uint64_t number) { return function_.constant(left.type, number); };
    if (bits == 0 && (condition == Above || condition == BelowEqual))
        return become(condition == Above ? NotEqual : Equal, x_, y_);
    if (bits == 1 && (condition == AboveEqual || condition == Below))
        return become(condition == Below ? Equal : NotEqual, x_, operand(0));
    if (bits == 0 && left.op == Op::Subtract && is(left.args[0], Op::Compare) && is(left.args[1], Op::Compare))
        return compare_three_way();
    if (!is_equality(condition))
        return left.op == Op::Divide || left.op == Op::DivideUnsigned ? compare_quotient() : keep;

    bool is_equal = condition == Equal;
    if (left.op == Op::Compare && bits <= 1) return is_equal == (bits == 1) ? x_ : inverted(x_);
    if (bits == 0 && !is_equal && left.type == Type::Word && (left.op == Op::Select || left.op == Op::Or) &&
        possible_bits(function_, x_) == 1)
        return x_;
    if (left.op == Op::SlotAddress && bits == 0) return constant(!is_equal);
    if (Match inner = with_constant(x_, Op::Xor))
        return become(condition, inner.operand, operand(inner.constant ^ bits));
    // a - b == 0  =>  a == b
    if (bits == 0 && (left.op == Op::Subtract || left.op == Op::Xor))
        return become(condition, left.args[0], left.args[1]);
    if (left.op == Op::Negate) return become(condition, left.args[0], operand(-bits));
    if (Match inner = with_constant(x_, Op::And)) {
        if ((bits & ~inner.constant) != 0) return constant(!is_equal);
        // (a & bit) == bit  =>  (a & bit) != 0
        if (bits == inner.constant && std::has_single_bit(bits)) return become(opposite(condition), x_, operand(0));
        if (bits == 0 && inner.constant == 1 && !is_equal && left.type == Type::Word) return x_;
    }
    if (Value simpler = bits == 0 ? folder_.for_zero_test(x_) : x_; simpler != x_)
        return become(condition, simpler, y_);
    // (c ? a : b) == d  =>  c or its opposite, for constants
    if (left.op == Op::Select && is_constant(left.args[1]) && is_constant(left.args[2])) {
        bool if_nonzero = (left.args[1] == y_) == is_equal;
        bool if_zero = (left.args[2] == y_) == is_equal;
        if (if_nonzero == if_zero) return constant(if_zero);
        return become(if_nonzero ? NotEqual : Equal, left.args[0], function_.constant(Type::Word, 0));
    }
    return keep;
}

Value Rules::select() {
    Value if_nonzero = inst_.args[1];
    Value if_zero = inst_.args[2];
    Value zero = function_.constant(Type::Word, 0);
    if (if_nonzero == if_zero) return if_zero;
    if (is_constant(x_)) return x_ == zero ? if_zero : if_nonzero;
    if (auto outcome = folder_.outcome_here(Condition::NotEqual, x_, zero)) return *outcome ? if_nonzero : if_zero;
    if (Value simpler = folder_.for_zero_test(x_); simpler != x_)
        return become(Inst::make(Op::Select, type_, simpler, if_nonzero, if_zero));
    if (is_float(type_)) return keep;
    // c ? 1 : 0  =>  c != 0
    if ((equals(if_nonzero, 1) && equals(if_zero, 0)) || (equals(if_nonzero, 0) && equals(if_zero, 1)))
        return folder_.reinterpret(
            type_, folder_.compare(equals(if_zero, 0) ? Condition::NotEqual : Condition::Equal, x_, zero));
    // c ? a + 1 : a  =>  a + (c != 0)
    for (auto [raised, kept, when] :
         {std::tuple{if_nonzero, if_zero, Condition::NotEqual}, std::tuple{if_zero, if_nonzero, Condition::Equal}})
        if (Match step = with_constant(raised, Op::Add); step.operand == kept && step.constant == 1)
            return become(Op::Add, kept, folder_.reinterpret(type_, folder_.compare(when, x_, zero)));
    // a == b ? a : b  =>  b
    if (Inst test = at(x_); test.op == Op::Compare && is_equality(test.condition()) &&
                            std::minmax(test.args[0], test.args[1]) == std::minmax(if_nonzero, if_zero))
        return test.condition() == Condition::Equal ? if_zero : if_nonzero;
    return keep;
}

} // namespace qbecc
