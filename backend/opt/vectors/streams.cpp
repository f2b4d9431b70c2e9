#include "opt/vectors/streams.hpp"

#include <utility>

#include "support/bits.hpp"

namespace qbecc {
namespace {

constexpr uint32_t max_conditions = 18;
constexpr int64_t largest_cell = 32;
/// A load of parts of two vectors that were stored this recently, in turns of the vector loop, must wait for both.
constexpr int64_t pending_stores = 8;
constexpr unsigned offset_bits = 30;

bool move_together(const Stream& one, const Stream& other) {
    return one.size == other.size && !one.is_cell && !other.is_cell;
}

} // namespace

bool Streams::add(Value access) {
    const Inst& inst = function_[access];
    const Motion* motion = motions_.of(inst.args[0]);
    if (motion == nullptr || !function_.is_constant(motion->step) || !fits_signed(motion->offset, offset_bits - 1) ||
        !fits_signed(inst.offset(), offset_bits - 1))
        return false;
    int64_t step = function_[motion->step].integer();
    if (!std::exchange(has_direction_, true)) descends_ = step < 0;
    int64_t size = inst.access_size();
    if (step != (descends_ ? -size : size)) return false;
    is_guarded_ |= motion->is_guarded;
    streams_.push(
        {access, motion->base, motion->offset + inst.offset(), inst.access_size(), inst.op == Op::Store, false});
    return true;
}

// Neighbouring fields become one cell, which takes one test.
void Streams::add_cell(Value load, Value twin) {
    const Inst& inst = function_[twin];
    for (Stream& cell : streams_) {
        int64_t low = std::min<int64_t>(cell.offset, inst.offset());
        int64_t high = std::max(cell.offset + cell.size, int64_t{inst.offset()} + inst.access_size());
        if (!cell.is_cell || cell.base != inst.args[0] || high - low > largest_cell) continue;
        cell.offset = low;
        cell.size = high - low;
        return;
    }
    streams_.push({load, inst.args[0], inst.offset(), inst.access_size(), false, true});
}

void Streams::find_objects(const Aliases& aliases) {
    aliases_ = &aliases;
    for (Stream& stream : streams_) stream.object = aliases.origin_of(function_[stream.access].args[0]).object;
}

bool Streams::may_meet(const Stream& one, const Stream& other) const {
    return (one.is_store || other.is_store) && aliases_->may_share_object(one.object, other.object);
}

bool Streams::needs_lengths() const {
    for (uint32_t later = 0; later < streams_.size(); ++later)
        for (uint32_t earlier = 0; earlier < later; ++earlier)
            if (may_meet(streams_[earlier], streams_[later]) && !move_together(streams_[earlier], streams_[later]))
                return true;
    return false;
}

/// Between the addresses of the first turn.
Value Streams::distance(const Stream& from, const Stream& to) {
    Folder& build = motions_.build;
    return build.make(Op::Add, build.make(Op::Subtract, to.base, from.base), to.offset - from.offset);
}

// The order changes only if the later access is a little ahead: it then meets, in one turn, what the earlier one meets
// in a following turn of the same vector.
Value Streams::keep_in_order(const Stream& earlier, const Stream& later, unsigned lanes) {
    Folder& build = motions_.build;
    Value lead = descends_ ? distance(later, earlier) : distance(earlier, later);
    int64_t span = int64_t{lanes} * earlier.size;
    if (function_.is_constant(lead) && earlier.is_store != later.is_store) {
        int64_t bytes = function_[lead].integer();
        bool is_store_ahead = later.is_store ? bytes > 0 : bytes < 0;
        bool is_near = bytes > -pending_stores * span && bytes < pending_stores * span;
        if (is_store_ahead && is_near && bytes % span != 0) return function_.constant(Type::Word, 0);
    }
    return build.compare(Condition::AboveEqual, build.make(Op::Add, lead, UINT64_MAX),
                         function_.constant(Type::Long, span - 1));
}

// Two runs of bytes overlap if the last byte of one lies less than their joint length beyond the first of the other.
Value Streams::keep_apart(const Stream& one, const Stream& other, Value turns) {
    Folder& build = motions_.build;
    auto travel = [&](const Stream& stream) { // from the first turn's address to the last's, without the sign
        if (stream.is_cell) return function_.constant(Type::Long, 0);
        return build.make(Op::Multiply, build.make(Op::Add, turns, UINT64_MAX), stream.size);
    };
    Value reach = build.make(Op::Add, distance(other, one), travel(descends_ ? other : one));
    Value joint = build.make(Op::Add, travel(one), travel(other));
    return build.compare(Condition::AboveEqual, build.make(Op::Add, reach, one.size - 1),
                         build.make(Op::Add, joint, one.size + other.size - 1));
}

bool Streams::add_conditions(unsigned lanes, Value turns, List<Value>& conditions) {
    for (uint32_t later = 0; later < streams_.size(); ++later) {
        for (uint32_t earlier = 0; earlier < later; ++earlier) {
            const Stream& one = streams_[earlier];
            const Stream& other = streams_[later];
            if (!may_meet(one, other)) continue;
            Value condition =
                move_together(one, other) ? keep_in_order(one, other, lanes) : keep_apart(one, other, turns);
            if (condition == function_.constant(Type::Word, 0)) return false;
            if (function_.is_constant(condition) || std::ranges::count(conditions, condition) != 0) continue;
            if (conditions.size() >= max_conditions) return false;
            conditions.push(condition);
        }
    }
    return true;
}

} // namespace qbecc
