// The folder itself, and its rules for arithmetic, conversions and addresses.
#include <utility>

#include "opt/values/rules.hpp"

namespace qbecc {
namespace {

constexpr unsigned depth_limit = 10; ///< on rules that set off other rules
constexpr unsigned look_back_limit = 12;
constexpr unsigned address_depth_limit = 3;
constexpr unsigned offset_bits = 30; ///< an access's offset leaves room for a frame offset beside it

} // namespace

Value Folder::simplify(Inst& inst) {
    ++depth_;
    Value result = Rules(*this, inst).apply();
    --depth_;
    return result;
}

Value Folder::place(Inst inst) {
    Value earlier = has(inst.op, OpInfo::Pure) ? function_.previous(position_) : none<Value>;
    for (unsigned i = 0; i < look_back_limit && earlier != none<Value>; ++i, earlier = function_.previous(earlier))
        if (function_[earlier] == inst) return earlier;
    return function_.insert_before(position_, inst);
}

Value Folder::make(Inst inst) {
    for (unsigned i = 0; i < info(inst.op).operand_count; ++i) inst.args[i] = function_.resolve(inst.args[i]);
    Value known = simplify(inst);
    return known != none<Value> ? known : place(inst);
}

Value Folder::make(Op op, Value left, uint64_t right) {
    return make(op, left, function_.constant(is_shift(op) ? Type::Word : function_.type_of(left), right));
}

Value Folder::extend(Type type, Width width, Value value) {
    if (size_of(width, type) == size_of(type)) return reinterpret(type, value);
    return make(Inst::extend(type, width, reinterpret(Type::Word, value)));
}

Value Folder::reinterpret(Type type, Value value) {
    Type from = function_.type_of(value);
    if (from == type) return value;
    if (is_wide(from) == is_wide(type)) return make(Inst::make(Op::Cast, type, value));
    Value bits = reinterpret(is_wide(from) ? Type::Long : Type::Word, value);
    return reinterpret(type, make(is_wide(from) ? Inst::make(Op::Truncate, Type::Word, bits)
                                                : Inst::extend(Type::Long, Width::Unsigned32, bits)));
}

Value Rules::apply() {
    if (inst_.op == Op::Load || inst_.op == Op::Store) return access();
    if (inst_.op < Op::Copy || inst_.op > Op::UnsignedToFloat) return keep;
    if (Value folded = fold_constants(); folded != keep) return folded;
    if (has(inst_.op, OpInfo::Commutative) || inst_.op == Op::Compare) {
        if (is_constant(x_) && !is_constant(y_)) {
            std::swap(x_, y_);
            if (inst_.op == Op::Compare) inst_.detail = raw(mirrored(inst_.condition()));
        }
    } else if (inst_.op == Op::Subtract && is_integer(type_) && is_constant(y_)) {
        inst_ = Inst::make(Op::Add, type_, x_, constant(-bits_in(y_)));
    } else if (is_shift(inst_.op) && is_constant(y_) && bits_in(y_) >= bit_count(type_)) {
        y_ = function_.constant(Type::Word, bits_in(y_) % bit_count(type_));
    }
    return folder_.depth_ > depth_limit ? keep : dispatch();
}

Value Rules::fold_constants() {
    std::array<uint64_t, 3> bits{};
    bool all_constant = true;
    for (unsigned i = 0; i < info(inst_.op).operand_count; ++i) {
        Value& operand = inst_.args[i];
        if (is(operand, Op::Undefined)) operand = function_.constant(function_.type_of(operand), 0);
        all_constant &= is_constant(operand);
        bits[i] = bits_in(operand);
    }
    if (!all_constant) return keep;
    Operation operation{inst_.op, type_, function_.type_of(x_), inst_.detail};
    if (!is_defined(operation, bits[0], bits[1])) return keep;
    uint64_t result = evaluate(operation, bits[0], bits[1], bits[2]);
    // Targets differ in the NaN that arithmetic gives.
    bool moves_bits = inst_.op == Op::Cast || inst_.op == Op::Negate || inst_.op == Op::Select;
    return is_float(type_) && !moves_bits && std::isnan(as_double(type_, result)) ? keep : constant(result);
}

Value Rules::dispatch() {
    switch (inst_.op) {
    case Op::Copy: return x_;
    case Op::Add: return is_float(type_) ? keep : add();
    case Op::Subtract: return is_float(type_) ? keep : subtract();
    case Op::Multiply: return is_float(type_) ? float_arithmetic() : multiply();
    case Op::Divide: return is_float(type_) ? float_arithmetic() : divide();
    case Op::DivideUnsigned:
    case Op::Remainder:
    case Op::RemainderUnsigned: return divide();
    case Op::Negate: return negate();
    case Op::And: return bitwise_and();
    case Op::Or:
    case Op::Xor: return bitwise_or();
    case Op::ShiftLeft:
    case Op::ShiftRight:
    case Op::ShiftRightSigned:
    case Op::RotateRight: return shift();
    case Op::ByteSwap:
    case Op::Cast: return is(x_, inst_.op) ? at(x_).args[0] : keep;
    case Op::Compare: return compare();
    case Op::Select: return select();
    case Op::Extend: return extend();
    case Op::Truncate: return truncate();
    default: return convert();
    }
}

Value Rules::add() {
    Inst left = at(x_);
    Inst right = at(y_);
    if (right.op == Op::Constant) {
        if (right.bits() == 0) return x_;
        // (a + c) + d  =>  a + (c + d)
        if (Match inner = with_constant(x_, Op::Add))
            return become(Op::Add, inner.operand, inner.constant + right.bits());
        // (c - a) + d  =>  (c + d) - a
        if (left.op == Op::Subtract && is_constant(left.args[0]))
            return become(Op::Subtract, constant(bits_in(left.args[0]) + right.bits()), left.args[1]);
        // ~a + 1  =>  -a
        if (Match inner = with_constant(x_, Op::Xor); inner.constant == mask_of(type_) && right.bits() == 1)
            return become(Op::Negate, inner.operand);
        return keep;
    }
    if (right.op == Op::Negate) return become(Op::Subtract, x_, right.args[0]);
    if (left.op == Op::Negate) return become(Op::Subtract, y_, left.args[0]);
    // (a - b) + b  =>  a
    if (left.op == Op::Subtract && left.args[1] == y_) return left.args[0];
    if (right.op == Op::Subtract && right.args[1] == x_) return right.args[0];
    return rotation();
}

Value Rules::subtract() {
    Inst left = at(x_);
    Inst right = at(y_);
    // (a + c) - (a + d)  =>  c - d
    Match minuend = as_sum(x_);
    Match subtrahend = as_sum(y_);
    if (minuend.operand == subtrahend.operand) return constant(minuend.constant - subtrahend.constant);
    if (equals(x_, 0)) return become(Op::Negate, y_);
    if (right.op == Op::Negate) return become(Op::Add, x_, right.args[0]);
    // c - (a + d)  =>  (c - d) - a
    if (left.op == Op::Constant && subtrahend.constant != 0)
        return become(Op::Subtract, constant(left.bits() - subtrahend.constant), subtrahend.operand);
    // (a + b) - a  =>  b,  a - (a + b)  =>  -b,  a - (a - b)  =>  b
    if (Value rest = partner(x_, Op::Add, y_); rest != none<Value>) return rest;
    if (Value rest = partner(y_, Op::Add, x_); rest != none<Value>) return become(Op::Negate, rest);
    if (right.op == Op::Subtract && right.args[0] == x_) return right.args[1];
    // (a + b) - (a + c)  =>  b - c
    if (left.op == Op::Add && right.op == Op::Add && left.args[0] == right.args[0])
        return become(Op::Subtract, left.args[1], right.args[1]);
    return keep;
}

Value Rules::negate() {
    Inst operand = at(x_);
    if (operand.op == Op::Negate) return operand.args[0];
    if (is_float(type_)) return keep;
    if (Match inner = with_constant(x_, Op::Multiply)) return become(Op::Multiply, inner.operand, -inner.constant);
    return keep;
}

Value Rules::multiply() {
    if (!is_constant(y_)) return keep;
    uint64_t factor = bits_in(y_);
    if (factor == 0) return y_;
    if (factor == mask_of(type_)) return become(Op::Negate, x_);
    if (std::has_single_bit(factor)) return become(Op::ShiftLeft, x_, std::countr_zero(factor));
    // (a * c) * d  =>  a * (c * d)
    if (Match inner = with_constant(x_, Op::Multiply))
        return become(Op::Multiply, inner.operand, inner.constant * factor);
    if (Match inner = with_constant(x_, Op::ShiftLeft))
        return become(Op::Multiply, inner.operand, factor << inner.constant % bit_count(type_));
    return keep;
}

Value Rules::divide() {
    bool is_remainder = inst_.op == Op::Remainder || inst_.op == Op::RemainderUnsigned;
    if (equals(y_, 1)) return is_remainder ? constant(0) : x_;
    if (inst_.op == Op::Divide || inst_.op == Op::Remainder) {
        if (range(y_).low >= 0 && range(x_).low >= 0)
            return become(is_remainder ? Op::RemainderUnsigned : Op::DivideUnsigned, x_, y_);
        // A multiple of the divisor needs no rounding.
        if (!is_remainder && is_constant(y_) && at(y_).integer() > 0 && std::has_single_bit(bits_in(y_)) &&
            (possible_bits(function_, x_) & ~low_mask(folder_.low_zeros_here(x_)) & (bits_in(y_) - 1)) == 0)
            return become(Op::ShiftRightSigned, x_, std::countr_zero(bits_in(y_)));
        return keep;
    }
    // a / (1 << n)  =>  a >> n,  a % (1 << n)  =>  a & (1 << n) - 1
    Value count = none<Value>;
    if (is_constant(y_) && std::has_single_bit(bits_in(y_)))
        count = function_.constant(Type::Word, std::countr_zero(bits_in(y_)));
    else if (is(y_, Op::ShiftLeft) && equals(at(y_).args[0], 1))
        count = at(y_).args[1];
    if (count == none<Value>) return keep;
    return is_remainder ? become(Op::And, x_, folder_.make(Op::Subtract, y_, 1)) : become(Op::ShiftRight, x_, count);
}

Value Rules::float_arithmetic() {
    if (!is_constant(y_)) return keep;
    double number = as_double(type_, bits_in(y_));
    if (inst_.op == Op::Multiply) return number == 2 ? become(Op::Add, x_, x_) : keep;
    // a / 2^n  =>  a * 2^-n, which is exact
    constexpr int largest_exponent = 120;
    int exponent = 0;
    if (std::abs(std::frexp(number, &exponent)) != 0.5 || std::abs(exponent) > largest_exponent) return keep;
    return become(Op::Multiply, x_, evaluation::to_float(type_, 1 / number));
}

/// The single that a double was widened from, or `none`.
Value Rules::as_single(Value wide) {
    Inst inst = at(wide);
    if (inst.op == Op::FloatExtend) return inst.args[0];
    if (inst.op != Op::Constant || inst.type != Type::Double) return none<Value>;
    double number = as_double(Type::Double, inst.bits());
    auto narrow = static_cast<float>(number);
    return narrow == number ? function_.constant(Type::Single, bits_of(narrow)) : none<Value>;
}

Value Rules::convert() {
    Inst operand = at(x_);
    switch (inst_.op) {
    case Op::UnsignedToFloat: return range(x_).low >= 0 ? become(Op::SignedToFloat, x_) : keep;
    case Op::SignedToFloat:
        if (operand.op != Op::Extend || operand.width() != Width::Signed32) return keep;
        return become(Op::SignedToFloat, operand.args[0]);
    case Op::FloatToSigned: return operand.op == Op::FloatExtend ? become(inst_.op, operand.args[0]) : keep;
    case Op::FloatTruncate: {
        // A double has more than twice a single's digits, so rounding twice gives what rounding once does.
        if (operand.op < Op::Add || operand.op > Op::Divide) return keep;
        Value left = as_single(operand.args[0]);
        Value right = as_single(operand.args[1]);
        return left == none<Value> || right == none<Value> ? keep : become(operand.op, left, right);
    }
    default: return keep;
    }
}

/// The long as another one plus a constant: `base + (index + 2 << 3)` gives `base + (index << 3)` and 16.
Rules::Match Rules::split_offset(Value address, unsigned depth) {
    Inst inst = at(address);
    Match whole{address, 0};
    auto is_small = [&](Value value) {
        return is_constant(value) && fits_signed(at(value).integer(), offset_bits - 8);
    };
    auto [left, right, unused] = inst.args;
    if (depth > address_depth_limit) return whole;
    switch (inst.op) {
    case Op::Add:
    case Op::Subtract: {
        if (is_constant(left) || (is_constant(right) && (inst.op != Op::Add || !is_small(right)))) return whole;
        Match one = split_offset(left, depth + 1);
        if (is_constant(right)) return {one.operand, one.constant + bits_in(right)};
        Match other = split_offset(right, depth + 1);
        if (one.operand == left && other.operand == right) return whole;
        return {folder_.make(inst.op, one.operand, other.operand),
                inst.op == Op::Add ? one.constant + other.constant : one.constant - other.constant};
    }
    case Op::ShiftLeft:
    case Op::Multiply: {
        if (!is_small(right)) return whole;
        Match index = split_offset(left, depth + 1);
        uint64_t scaled = evaluate({inst.op, Type::Long, Type::Long}, index.constant, bits_in(right));
        if (index.operand == left || !fits_signed(static_cast<int64_t>(scaled), offset_bits - 8)) return whole;
        return {folder_.make(inst.op, index.operand, right), scaled};
    }
    case Op::Extend: {
        Match sum = with_constant(left, Op::Add);
        if (!sum || inst.width() < Width::Signed32 || !is_small(at(left).args[1])) return whole;
        int64_t step = as_signed(Type::Word, sum.constant);
        Range before = range(sum.operand);
        Range limit = Range::of(inst.width(), Type::Long).intersected(Range::of(Type::Word));
        bool may_wrap = !before.joined({before.low + step, before.high + step}).is_within(limit);
        if (may_wrap && (step < 0 || (possible_bits(function_, sum.operand) & sum.constant) != 0)) return whole;
        return {folder_.extend(Type::Long, inst.width(), sum.operand), static_cast<uint64_t>(step)};
    }
    default: return whole;
    }
}

Value Rules::access() {
    Match split = split_offset(x_, 0);
    int64_t offset = inst_.offset() + static_cast<int64_t>(split.constant);
    if (fits_signed(offset, offset_bits)) {
        x_ = split.operand;
        inst_.set_offset(static_cast<int32_t>(offset));
    }
    if (inst_.op == Op::Load) return keep;
    if (inst_.width() != Width::Full) {
        y_ = stripped(y_, low_mask(8 * inst_.access_size()));
    } else if (is(y_, Op::Cast)) {
        y_ = at(y_).args[0];
        inst_.type = function_.type_of(y_);
    }
    return keep;
}

} // namespace qbecc
