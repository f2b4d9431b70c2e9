#include "opt/vectors/vector_builder.hpp"

#include <algorithm>

#include "support/bits.hpp"

namespace qbecc {
namespace {

unsigned bit_count(Lane lane) { return 8 * size_of(lane); }

} // namespace

Value VectorBuilder::fail() {
    has_failed_ = true;
    return function_.undefined(Type::Vector);
}

// The blocks are short, so a search finds an equal instruction soon enough.
Value VectorBuilder::place(Inst inst) {
    if (has_failed_) return fail();
    auto is_varying = [&](Value operand) {
        return function_.block_of(operand) == body_ || function_.block_of(operand) == current_;
    };
    Block block = is_varying(inst.args[0]) || (inst.op != Op::Load && is_varying(inst.args[1])) ? current_ : setup_;
    if (!qbecc::has(inst.op, OpInfo::Reads | OpInfo::Writes))
        for (Value earlier : function_.instructions(block))
            if (function_[earlier] == inst) return earlier;
    if (block != setup_)
        cost_ += inst.op == Op::Lanewise ? target_.vector_cost(VectorForm::unpacked(inst.detail))
                                         : inst.type == Type::Vector;
    Value value = function_.create(inst, location);
    function_.insert_before(function_.terminator(block), value);
    return value;
}

Value VectorBuilder::make(VectorOp op, Lane lane, Value left, Value right) {
    if (!has(op, lane)) return fail();
    Type type = op != VectorOp::First ? Type::Vector : lane == Lane::Long ? Type::Long : Type::Word;
    return place({Op::Lanewise, type, VectorForm{op, lane}.packed(), 0, {left, right}});
}

Value VectorBuilder::make(VectorOp op, Lane lane, Value operand, unsigned count) {
    return make(op, lane, operand, function_.constant(Type::Word, count));
}

// Constants.

Value VectorBuilder::constant(Lane lane, uint64_t number) {
    uint64_t all = low_mask(bit_count(lane));
    return make(VectorOp::Repeat, Lane::Double, function_.constant(Type::Double, (number & all) * (UINT64_MAX / all)));
}

bool VectorBuilder::is_zero(Value vector) const {
    const Inst& inst = function_[vector];
    return inst.op == Op::Lanewise && VectorForm::unpacked(inst.detail).op == VectorOp::Repeat &&
           function_.is_constant(inst.args[0]) && function_[inst.args[0]].bits() == 0;
}

Value VectorBuilder::series(Lane lane, uint64_t first, uint64_t step) {
    std::array<Value, 2> halves{};
    for (Value& half : halves) {
        uint64_t bits = 0;
        for (unsigned position = 0; position < 64; position += bit_count(lane), first += step)
            bits |= (first & low_mask(bit_count(lane))) << position;
        half = constant(Lane::Long, bits);
    }
    return make(VectorOp::Interleave, Lane::Long, halves[0], halves[1]);
}

// Arithmetic.

Value VectorBuilder::shift(VectorOp op, Lane lane, Value operand, unsigned count) {
    if (count == 0) return operand;
    if (op == VectorOp::ShiftRightSigned) return make(op, lane, operand, std::min(count, bit_count(lane) - 1));
    if (count >= bit_count(lane)) return constant(lane, 0);
    if (op == VectorOp::ShiftLeft && count == 1) return make(VectorOp::Add, lane, operand, operand);
    if (lane != Lane::Byte || has(op, lane)) return make(op, lane, operand, count);
    Value kept = constant(lane, op == VectorOp::ShiftLeft ? 0xff << count : 0xff >> count);
    return make(VectorOp::And, lane, make(op, Lane::Half, operand, count), kept);
}

// x * (2^a ± 2^b)  =>  (x << a) ± (x << b), unless a product is one instruction
Value VectorBuilder::multiply(Lane lane, Value operand, uint64_t factor) {
    uint64_t lowest = factor & -factor;
    for (VectorOp op : {VectorOp::Add, VectorOp::Subtract}) {
        uint64_t other = op == VectorOp::Add ? factor - lowest : factor + lowest;
        if (!std::has_single_bit(other) || target_.vector_cost({VectorOp::Multiply, lane}) == 1) continue;
        Value high = shift(VectorOp::ShiftLeft, lane, operand, std::countr_zero(other));
        return make(op, lane, high, shift(VectorOp::ShiftLeft, lane, operand, std::countr_zero(lowest)));
    }
    return make(VectorOp::Multiply, lane, operand, constant(lane, factor));
}

Mask VectorBuilder::compare(Condition condition, Lane lane, Value left, Value right) {
    using enum Condition;
    switch (condition) {
    case Equal:
    case FloatEqual: return {make(VectorOp::Equal, lane, left, right)};
    case Greater:
    case FloatGreater: return {make(VectorOp::Greater, lane, left, right)};
    case FloatGreaterEqual: return {make(VectorOp::GreaterEqual, lane, left, right)};
    case Above:
        if (has(VectorOp::Above, lane)) return {make(VectorOp::Above, lane, left, right)};
        for (Value* side : {&left, &right})
            *side = make(VectorOp::Xor, lane, *side, constant(lane, uint64_t{1} << (bit_count(lane) - 1)));
        return {make(VectorOp::Greater, lane, left, right)};
    case Less:
    case Below:
    case FloatLess:
    case FloatLessEqual: return compare(mirrored(condition), lane, right, left); // NOLINT(*-call-argument)
    case Ordered:
    case Unordered: return {fail()};
    default: return {compare(opposite(condition), lane, left, right).lanes, true};
    }
}

Value VectorBuilder::blend(Mask mask, Lane lane, Value if_true, Value if_false) {
    if (mask.is_inverted) std::swap(if_true, if_false);
    auto toggled = [&](Value one, Value other) {
        return is_zero(one) ? other : is_zero(other) ? one : make(VectorOp::Xor, lane, one, other);
    };
    return toggled(make(VectorOp::And, lane, mask.lanes, toggled(if_true, if_false)), if_false);
}

Value VectorBuilder::combine(VectorOp op, Lane lane, Value left, Value right) {
    if (has(op, lane) || op < VectorOp::Minimum || op > VectorOp::MaximumUnsigned) return make(op, lane, left, right);
    bool is_minimum = op == VectorOp::Minimum || op == VectorOp::MinimumUnsigned;
    Condition greater = is_float(lane)                    ? Condition::FloatGreater
                        : op >= VectorOp::MinimumUnsigned ? Condition::Above
                                                          : Condition::Greater;
    return blend(compare(is_minimum ? mirrored(greater) : greater, lane, left, right), lane, left, right);
}

// Changes of size.

Value VectorBuilder::extend(Lane lane, Width width, Value operand) {
    unsigned bits = 8 * size_of(width, Type::Long);
    if (bits >= bit_count(lane)) return operand;
    if (!is_signed(width)) return make(VectorOp::And, lane, operand, constant(lane, low_mask(bits)));
    Value raised = shift(VectorOp::ShiftLeft, lane, operand, bit_count(lane) - bits);
    return shift(VectorOp::ShiftRightSigned, lane, raised, bit_count(lane) - bits);
}

// A signed element is doubled until it fills a word, and then shifted down. Not every target can do that to a long.
Value VectorBuilder::widen(Value packed, unsigned size, bool is_signed, Lane lane) {
    unsigned reach = is_signed ? std::min(size_of(lane), size_of(Lane::Word)) : size_of(lane);
    if (size == size_of(lane)) return packed;
    for (unsigned done = size; done < reach; done *= 2)
        packed = make(VectorOp::Interleave, integer_lane(done), packed, is_signed ? packed : constant(lane, 0));
    if (!is_signed) return packed;
    packed = shift(VectorOp::ShiftRightSigned, integer_lane(reach), packed, 8 * (reach - size));
    if (lane != Lane::Long) return packed;
    return make(VectorOp::Interleave, Lane::Word, packed, shift(VectorOp::ShiftRightSigned, Lane::Word, packed, 31));
}

Value VectorBuilder::narrow(Value operand, Lane lane, unsigned size, bool is_byte) {
    if (size == size_of(lane)) return operand;
    if (lane == Lane::Long) return narrow(make(VectorOp::Narrow, lane, operand), Lane::Word, size, is_byte);
    if (!is_byte) operand = extend(lane, size == 1 ? Width::Unsigned8 : Width::Signed16, operand);
    for (unsigned left = size_of(lane); left > size; left /= 2)
        operand = make(VectorOp::Narrow, integer_lane(left), operand);
    return operand;
}

Value VectorBuilder::reduce(VectorOp op, Lane lane, Value operand) {
    operand = combine(op, lane, operand, make(VectorOp::UpperHalf, Lane::Long, operand));
    if (lane == Lane::Word) operand = combine(op, lane, operand, shift(VectorOp::ShiftRight, Lane::Long, operand, 32));
    return make(VectorOp::First, lane, operand);
}

} // namespace qbecc
