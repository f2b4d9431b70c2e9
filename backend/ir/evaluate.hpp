// What each pure operation and division computes. The folder and the interpreter both ask here, so they cannot differ.
//
// Values are bit patterns; those of a word or a single are zero-extended, as operands and as results. Everything is
// inlined by force, so a caller that passes a constant `Operation` is left with the code of that one case.
#pragma once

#include <bit>
#include <cmath>

#include "ir/op.hpp"
#include "support/bits.hpp"

namespace qbecc {

struct Operation {
    Op op;
    Type type;          ///< of the result
    Type operand_type;  ///< of the first operand
    uint8_t detail = 0; ///< a `Condition` or a `Width`
};

constexpr uint64_t mask_of(Type type) { return low_mask(bit_count(type)); }
constexpr uint64_t sign_bit_of(Type type) { return uint64_t{1} << (bit_count(type) - 1); }
constexpr int64_t as_signed(Type type, uint64_t bits) { return sign_extend(bits, bit_count(type)); }
constexpr float as_single(uint64_t bits) { return std::bit_cast<float>(static_cast<uint32_t>(bits)); }
/// Exact for a single too.
constexpr double as_double(Type type, uint64_t bits) {
    return type == Type::Single ? as_single(bits) : std::bit_cast<double>(bits);
}
constexpr uint64_t bits_of(float number) { return std::bit_cast<uint32_t>(number); }
constexpr uint64_t bits_of(double number) { return std::bit_cast<uint64_t>(number); }

/// The part of `bits` that `width` covers, extended to `type`.
[[gnu::always_inline]] constexpr uint64_t extend_bits(Type type, Width width, uint64_t bits) {
    unsigned count = 8 * size_of(width, type);
    return is_signed(width) ? sign_extend(bits, count) & mask_of(type) : bits & low_mask(count);
}

[[gnu::always_inline]] inline bool holds(Condition condition, Type type, uint64_t left, uint64_t right) {
    switch (condition) {
    case Condition::Equal: return left == right;
    case Condition::NotEqual: return left != right;
    case Condition::Less: return as_signed(type, left) < as_signed(type, right);
    case Condition::GreaterEqual: return as_signed(type, left) >= as_signed(type, right);
    case Condition::Greater: return as_signed(type, left) > as_signed(type, right);
    case Condition::LessEqual: return as_signed(type, left) <= as_signed(type, right);
    case Condition::Below: return left < right;
    case Condition::AboveEqual: return left >= right;
    case Condition::Above: return left > right;
    case Condition::BelowEqual: return left <= right;
    case Condition::FloatEqual: return as_double(type, left) == as_double(type, right);
    case Condition::FloatNotEqual: return as_double(type, left) != as_double(type, right);
    case Condition::Ordered: return !std::isunordered(as_double(type, left), as_double(type, right));
    case Condition::Unordered: return std::isunordered(as_double(type, left), as_double(type, right));
    case Condition::FloatLess: return as_double(type, left) < as_double(type, right);
    case Condition::FloatGreater: return as_double(type, left) > as_double(type, right);
    case Condition::FloatLessEqual: return as_double(type, left) <= as_double(type, right);
    case Condition::FloatGreaterEqual: return as_double(type, left) >= as_double(type, right);
    }
    return false;
}

/// False where targets trap or disagree: an integer division by zero or with overflow, and a conversion to an integer
/// that is out of range.
[[gnu::always_inline]] inline bool is_defined(Operation operation, uint64_t left, uint64_t right = 0) {
    Type type = operation.type;
    switch (operation.op) {
    case Op::Divide:
    case Op::Remainder: return is_float(type) || (right != 0 && (left != sign_bit_of(type) || right != mask_of(type)));
    case Op::DivideUnsigned:
    case Op::RemainderUnsigned: return right != 0;
    case Op::FloatToSigned:
    case Op::FloatToUnsigned: {
        double number = as_double(operation.operand_type, left);
        auto half = static_cast<double>(sign_bit_of(type));
        if (operation.op == Op::FloatToUnsigned) return number > -1 && number < 2 * half;
        return (number > -half - 1 || number == -half) && number < half;
    }
    default: return true;
    }
}

namespace evaluation {

__extension__ using Wide = __int128;
__extension__ using UnsignedWide = unsigned __int128;

template <class Float> [[gnu::always_inline]] inline uint64_t on_floats(Op op, Float left, Float right) {
    switch (op) {
    case Op::Add: return bits_of(left + right);
    case Op::Subtract: return bits_of(left - right);
    case Op::Multiply: return bits_of(left * right);
    default: return bits_of(left / right);
    }
}

template <class Number> [[gnu::always_inline]] inline uint64_t to_float(Type type, Number number) {
    return type == Type::Single ? bits_of(static_cast<float>(number)) : bits_of(static_cast<double>(number));
}

/// The result may have stray bits above the type's.
[[gnu::always_inline]] inline uint64_t on_integers(Op op, Type type, uint64_t left, uint64_t right) {
    unsigned bits = bit_count(type);
    unsigned count = right & (bits - 1);
    switch (op) {
    case Op::Add: return left + right;
    case Op::Subtract: return left - right;
    case Op::Multiply: return left * right;
    case Op::Divide: return as_signed(type, left) / as_signed(type, right);
    case Op::DivideUnsigned: return left / right;
    case Op::Remainder: return as_signed(type, left) % as_signed(type, right);
    case Op::RemainderUnsigned: return left % right;
    case Op::And: return left & right;
    case Op::Or: return left | right;
    case Op::Xor: return left ^ right;
    case Op::ShiftLeft: return left << count;
    case Op::ShiftRight: return left >> count;
    case Op::ShiftRightSigned: return as_signed(type, left) >> count;
    case Op::RotateRight: return left >> count | left << (-count & (bits - 1));
    case Op::ByteSwap: return __builtin_bswap64(left) >> (64 - bits);
    case Op::MultiplyHigh: return static_cast<uint64_t>(Wide{as_signed(type, left)} * as_signed(type, right) >> bits);
    default: return static_cast<uint64_t>(UnsignedWide{left} * right >> bits);
    }
}

} // namespace evaluation

/// The result of any operation from `Copy` to `UnsignedToFloat`, on operands for which it `is_defined`.
[[gnu::always_inline]] inline uint64_t evaluate(Operation operation, uint64_t first, uint64_t second = 0,
                                                uint64_t third = 0) {
    auto [op, type, from, detail] = operation;
    switch (op) {
    case Op::Copy:
    case Op::Cast: return first;
    case Op::Negate: return is_float(type) ? first ^ sign_bit_of(type) : -first & mask_of(type);
    case Op::Absolute: return first & ~sign_bit_of(type);
    case Op::SquareRoot: return evaluation::to_float(type, std::sqrt(as_double(type, first)));
    case Op::Compare: return holds(static_cast<Condition>(detail), from, first, second);
    case Op::Select: return first != 0 ? second : third;
    case Op::Extend: return extend_bits(type, static_cast<Width>(detail), first);
    case Op::Truncate: return first & mask_of(Type::Word);
    case Op::FloatExtend:
    case Op::FloatTruncate: return evaluation::to_float(type, as_double(from, first));
    case Op::FloatToSigned: return static_cast<int64_t>(as_double(from, first)) & mask_of(type);
    case Op::FloatToUnsigned: return static_cast<uint64_t>(as_double(from, first));
    case Op::SignedToFloat: return evaluation::to_float(type, as_signed(from, first));
    case Op::UnsignedToFloat: return evaluation::to_float(type, first);
    default:
        if (type == Type::Single) return evaluation::on_floats(op, as_single(first), as_single(second));
        if (type == Type::Double) return evaluation::on_floats(op, as_double(type, first), as_double(type, second));
        return evaluation::on_integers(op, type, first, second) & mask_of(type);
    }
}

} // namespace qbecc
