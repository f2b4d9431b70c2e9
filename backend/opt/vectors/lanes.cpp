#include "opt/vectors/lanes.hpp"

#include <algorithm>
#include <utility>

#include "support/bits.hpp"

namespace qbecc {
namespace {

constexpr unsigned smallest_access = 4;
constexpr uint32_t from_latch = 1; ///< among a phi's operands

/// Whether each lane may start from the loop's first value, as taking it in several times changes nothing.
bool is_idempotent(VectorOp op) { return op != VectorOp::Add && op != VectorOp::Xor; }

} // namespace

Lanes::Lanes(Function& function, const LoopShape& loop, Motions& motions, const Streams& streams, VectorBuilder& build,
             unsigned lane_size, Block body, Arena& scratch)
    : function_(function), loop_(loop), motions_(motions), streams_(streams), build_(build),
      lane_(integer_lane(lane_size)), body_(body), position_(add_phi(function.constant(Type::Long, 0))),
      known_(scratch), loads_(scratch), steps_(scratch) {
    smallest_ = lane_size;
    for (const Stream& stream : streams.all())
        if (!stream.is_cell) smallest_ = std::min(smallest_, stream.size);
}

// Loads are made when they are first wanted, which keeps few registers busy, but never after a store that followed
// them.
void Lanes::build(std::span<Reduction> reductions) {
    if (smallest_ * count() < smallest_access) build_.fail();
    for (Reduction& reduction : reductions) {
        bool is_extreme = *reduction.op >= VectorOp::Minimum;
        if (is_extreme && size_of(function_.type_of(reduction.phi)) != size_of(lane_)) build_.fail();
        reduction.lanes = add_phi(is_idempotent(*reduction.op) ? of(start_of(reduction)) : build_.constant(lane_, 0));
        known_.push({reduction.phi, reduction.lanes});
    }
    std::span<const Stream> streams = streams_.all();
    for (size_t i = 0; i < streams.size() && !build_.has_failed(); ++i) {
        if (!streams[i].is_store) continue;
        of(function_[streams[i].access].args[1]);
        for (const Stream& earlier : streams.first(i))
            if (!earlier.is_store && !earlier.is_cell) loaded(earlier.access);
        store(streams[i]);
    }
    for (Reduction& reduction : reductions) {
        Value next = of(reduction.next);
        set_next(std::exchange(reduction.lanes, next), next);
    }
    for (auto [phi, step] : steps_) set_next(phi, build_.make(VectorOp::Add, lane_, phi, step));
}

Value Lanes::result_of(const Reduction& reduction, Folder& scalars) {
    Value gathered = build_.reduce(*reduction.op, lane_, reduction.lanes);
    gathered = scalars.reinterpret(function_.type_of(reduction.phi), gathered);
    if (is_idempotent(*reduction.op)) return gathered;
    return scalars.make(reduction.op == VectorOp::Add ? Op::Add : Op::Xor, gathered, start_of(reduction));
}

Lane Lanes::lane_for(Type type) {
    if (!is_float(type)) return lane_;
    if (size_of(type) != size_of(lane_)) build_.fail();
    return type == Type::Single ? Lane::Single : Lane::Double;
}

Value Lanes::start_of(const Reduction& reduction) const { return loop_.operand_of(reduction.phi, loop_.entry); }

Value Lanes::add_phi(Value start) { return function_.add_phi(body_, function_.type_of(start), start, build_.location); }

void Lanes::set_next(Value phi, Value next) { function_.operands(phi)[from_latch] = next; }

// Memory. Lanes follow addresses, so where those descend, the first turn has the last lane.

Value Lanes::add_access(Op op, const Stream& stream, Value stored) {
    build_.location = function_.location_of(stream.access);
    Value travel = position_;
    if (Value scale = function_.constant(Type::Word, std::countr_zero(stream.size / smallest_));
        stream.size != smallest_)
        travel = build_.place(Inst::make(Op::ShiftLeft, Type::Long, travel, scale));
    Value address = build_.place(Inst::make(Op::Add, Type::Long, stream.base, travel));
    auto offset = static_cast<int32_t>(stream.offset - (streams_.descends() ? (count() - 1) * stream.size : 0));
    Width width = width_for(count() * stream.size, Type::Vector);
    return build_.place(op == Op::Load ? Inst::load(Type::Vector, width, address, offset)
                                       : Inst::store(Type::Vector, width, address, stored, offset));
}

Value Lanes::loaded(Value load) {
    if (const Known* found = std::ranges::find(loads_, load, &Known::scalar); found != loads_.end())
        return found->lanes;
    loads_.push({load, add_access(Op::Load, streams_.of(load))});
    return loads_.back().lanes;
}

void Lanes::store(const Stream& stream) {
    Value value = function_[stream.access].args[1];
    Type type = function_.type_of(value);
    bool is_byte = is_integer(type) && range_of(function_, value).is_within({0, UINT8_MAX});
    add_access(Op::Store, stream, build_.narrow(of(value), lane_, stream.size, is_byte));
}

// Values.

Value Lanes::of(Value value) {
    if (const Known* found = std::ranges::find(known_, value, &Known::scalar); found != known_.end())
        return found->lanes;
    if (build_.has_failed()) return build_.fail();
    const Motion* motion = motions_.of(value);
    bool is_counted = motion != nullptr && !motion->is_guarded && function_.is_constant(motion->step);
    Location user = build_.location;
    if (!loop_.is_invariant(value)) build_.location = function_.location_of(value);
    Value lanes = loop_.is_invariant(value) ? repeated(value) : is_counted ? counted(*motion) : compute(value);
    build_.location = user;
    known_.push({value, lanes});
    return lanes;
}

Value Lanes::repeated(Value scalar) {
    Lane lane = lane_for(function_.type_of(scalar));
    if (function_.is_constant(scalar)) return build_.constant(lane, function_[scalar].bits());
    if (is_float(lane)) return build_.make(VectorOp::Repeat, lane, scalar);
    Folder& before = motions_.build;
    if (lane == Lane::Long) return build_.make(VectorOp::Repeat, lane, before.reinterpret(Type::Long, scalar));
    unsigned size = size_of(lane);
    Value element = before.extend(Type::Word, width_for(size, Type::Word), scalar);
    return build_.make(VectorOp::Repeat, Lane::Word,
                       before.make(Op::Multiply, element, UINT32_MAX / low_mask(8 * size)));
}

Value Lanes::counted(const Motion& motion) {
    auto step = static_cast<uint64_t>(function_[motion.step].integer());
    uint64_t lowest = motion.offset + (streams_.descends() ? (count() - 1) * step : 0);
    bool is_fixed = function_.is_constant(motion.base);
    Value start = build_.series(lane_, lowest + (is_fixed ? function_[motion.base].bits() : 0),
                                streams_.descends() ? -step : step);
    Value phi = add_phi(is_fixed ? start : build_.make(VectorOp::Add, lane_, start, repeated(motion.base)));
    steps_.push({phi, build_.constant(lane_, count() * step)});
    return phi;
}

Value Lanes::compute(Value value) {
    const Inst inst = function_[value];
    Lane lane = lane_for(inst.type);
    auto binary = [&](VectorOp op) {
        Value left = of(inst.args[0]);
        return build_.make(op, lane, left, of(inst.args[1]));
    };
    auto with_constant = [&](VectorOp op, uint64_t bits) {
        Value left = of(inst.args[0]);
        return build_.make(op, lane, left, build_.constant(lane, bits));
    };
    uint64_t sign = uint64_t{1} << (bit_count(inst.type) - 1);
    switch (inst.op) {
    case Op::Load: return build_.widen(loaded(value), inst.access_size(), is_signed(inst.width()), lane_);
    case Op::Add:
    case Op::Subtract: return sum(inst);
    case Op::Multiply: return is_float(lane) ? binary(VectorOp::Multiply) : product(inst);
    case Op::Divide: return binary(VectorOp::Divide);
    case Op::And: return binary(VectorOp::And);
    case Op::Or: return binary(VectorOp::Or);
    case Op::Xor: return binary(VectorOp::Xor);
    case Op::Absolute: return with_constant(VectorOp::And, sign - 1);
    case Op::Negate:
        if (is_float(lane)) return with_constant(VectorOp::Xor, sign);
        return sum(Inst::make(Op::Subtract, inst.type, function_.constant(inst.type, 0), inst.args[0]));
    case Op::ShiftLeft:
    case Op::ShiftRight:
    case Op::ShiftRightSigned:
    case Op::RotateRight: return shifted(inst);
    case Op::Compare: return sum(Inst::make(Op::Add, inst.type, function_.constant(inst.type, 0), value));
    case Op::Select: return chosen(value);
    case Op::Extend: return extended(inst.args[0], inst.width());
    case Op::Truncate:
    case Op::Cast: return of(inst.args[0]);
    case Op::SignedToFloat:
    case Op::UnsignedToFloat:
    case Op::FloatToSigned: return converted(inst);
    default: return build_.fail();
    }
}

// A mask is minus one where its comparison gives one.
Value Lanes::sum(const Inst& inst) {
    auto is_test = [&](Value value) { return function_[value].op == Op::Compare && !loop_.is_invariant(value); };
    bool adds = inst.op == Op::Add;
    auto [left, right, unused] = inst.args;
    if (adds && is_test(left)) std::swap(left, right);
    Value first = of(left);
    if (!is_test(right))
        return build_.make(adds ? VectorOp::Add : VectorOp::Subtract, lane_for(inst.type), first, of(right));
    Mask mask = mask_of(right);
    if (mask.is_inverted)
        mask.lanes = build_.make(VectorOp::Xor, lane_, mask.lanes, build_.constant(lane_, UINT64_MAX));
    return build_.make(adds ? VectorOp::Subtract : VectorOp::Add, lane_, first, mask.lanes);
}

Value Lanes::product(const Inst& inst) {
    auto [left, right, unused] = inst.args;
    constexpr Range half = Range::of_signed(16);
    if (range_of(function_, right).low < 0) std::swap(left, right);
    bool is_short = build_.has(VectorOp::MultiplyShort, lane_) && range_of(function_, left).is_within(half) &&
                    range_of(function_, right).is_within({0, half.high});
    if (!is_short && function_.is_constant(inst.args[1]))
        return build_.multiply(lane_, of(inst.args[0]), function_[inst.args[1]].bits());
    Value first = of(left);
    return build_.make(is_short ? VectorOp::MultiplyShort : VectorOp::Multiply, lane_, first, of(right));
}

Value Lanes::shifted(const Inst& inst) {
    if (!function_.is_constant(inst.args[1])) return build_.fail();
    Value operand = inst.args[0];
    unsigned bits = bit_count(inst.type);
    auto count = static_cast<unsigned>(function_[inst.args[1]].bits() % bits);
    if (inst.op == Op::ShiftLeft) return build_.shift(VectorOp::ShiftLeft, lane_, of(operand), count);
    unsigned readings = readings_of(operand, inst.op == Op::ShiftRightSigned ? Signed : Unsigned);
    if ((readings & Unsigned) != 0) readings = Unsigned;
    Value low = build_.shift(readings == Unsigned ? VectorOp::ShiftRight : VectorOp::ShiftRightSigned, lane_,
                             whole(operand, readings), count);
    if (inst.op != Op::RotateRight) return low;
    return build_.make(VectorOp::Or, lane_, low, build_.shift(VectorOp::ShiftLeft, lane_, of(operand), bits - count));
}

// Out of range, a conversion to a word gives what the same machine's scalar one does.
Value Lanes::converted(const Inst& inst) {
    Value operand = inst.args[0];
    if (inst.op == Op::FloatToSigned) {
        if (inst.type != Type::Word) return build_.fail();
        return build_.make(VectorOp::ToSigned, lane_for(function_.type_of(operand)), of(operand));
    }
    unsigned readings = readings_of(operand, inst.op == Op::SignedToFloat ? Signed : Unsigned);
    return build_.make(VectorOp::ToFloat, lane_for(inst.type), whole(operand, readings & Signed));
}

Value Lanes::chosen(Value select) {
    const Inst inst = function_[select];
    Lane lane = lane_for(inst.type);
    if (std::optional<Extreme> extreme = as_extreme(function_, select); extreme && !loop_.is_invariant(inst.args[0])) {
        auto [op, left, right] = *extreme;
        if (is_float(lane)) {
            Value first = of(left);
            return build_.combine(op, lane, first, of(right));
        }
        unsigned wanted = op >= VectorOp::MinimumUnsigned ? Unsigned : Signed;
        unsigned readings = readings_of(left, wanted) & readings_of(right, wanted);
        bool is_minimum = op == VectorOp::Minimum || op == VectorOp::MinimumUnsigned;
        VectorOp as_unsigned = is_minimum ? VectorOp::MinimumUnsigned : VectorOp::MaximumUnsigned;
        if ((readings & Unsigned) != 0 && build_.has(as_unsigned, lane)) readings = Unsigned;
        op = readings == Unsigned ? as_unsigned : is_minimum ? VectorOp::Minimum : VectorOp::Maximum;
        Value first = whole(left, readings);
        return build_.combine(op, lane, first, whole(right, readings));
    }
    Mask mask = mask_of(inst.args[0]);
    Value if_true = of(inst.args[1]);
    return build_.blend(mask, lane, if_true, of(inst.args[2]));
}

// Whole values.

/// The ways to read the lanes of `whole` that give the same number as reading the value in one of the `wanted` ways.
unsigned Lanes::readings_of(Value value, unsigned wanted) const {
    Range range = range_of(function_, value);
    if (range.low >= 0) wanted = Signed | Unsigned;
    if (size_of(function_.type_of(value)) <= size_of(lane_)) return wanted;
    unsigned bits = 8 * size_of(lane_);
    unsigned fitting = range.is_within(Range::of_signed(bits)) ? wanted & Signed : 0;
    return range.is_within({0, static_cast<int64_t>(low_mask(bits))}) ? fitting | Unsigned : fitting;
}

/// Lanes that give the value in any of the readings.
Value Lanes::whole(Value value, unsigned readings) {
    if (readings == 0) return build_.fail();
    if (function_.type_of(value) == Type::Long) return of(value);
    return extended(value, readings == Signed ? Width::Signed32 : Width::Unsigned32);
}

Value Lanes::extended(Value value, Width width) {
    unsigned size = size_of(width, Type::Long);
    if (size >= size_of(lane_)) return of(value);
    if (loop_.is_invariant(value)) return repeated(motions_.build.extend(Type::Long, width, value));
    if (const Inst& load = function_[value]; load.op == Op::Load) {
        if (load.access_size() == size) return build_.widen(loaded(value), size, is_signed(width), lane_);
        if (load.access_size() < size && (is_signed(width) || !is_signed(load.width()))) return of(value);
    }
    return build_.extend(lane_, width, of(value));
}

Mask Lanes::mask_of(Value condition) {
    Value zero = function_.constant(Type::Word, 0);
    if (loop_.is_invariant(condition)) {
        Value truth = motions_.build.compare(Condition::NotEqual, condition, zero);
        Value wide = motions_.build.reinterpret(Type::Long, truth);
        return {repeated(motions_.build.make(Inst::make(Op::Negate, Type::Long, wide)))};
    }
    Inst test = function_[condition];
    if (test.op != Op::Compare) test = Inst::compare(Condition::NotEqual, condition, zero);
    auto [left, right, unused] = test.args;
    Condition relation = test.condition();
    if (is_float(relation)) {
        Value first = of(left);
        return build_.compare(relation, lane_for(function_.type_of(left)), first, of(right));
    }
    unsigned wanted = is_equality(relation) ? Signed | Unsigned : is_unsigned(relation) ? Unsigned : Signed;
    unsigned readings = readings_of(left, wanted) & readings_of(right, wanted);
    if (!is_equality(relation)) relation = with_signedness(relation, (readings & Signed) != 0);
    // Extending the sign of two numbers keeps their unsigned order too.
    if (readings == 0 && wanted == Unsigned) readings = readings_of(left, Signed) & readings_of(right, Signed);
    Value first = whole(left, readings);
    return build_.compare(relation, lane_, first, whole(right, readings));
}

} // namespace qbecc
