// The wide loop takes whole chunks and stops at least one turn short. The original then does the rest, so whatever it
// leaves for later code is still right. No library function is called: the loop may be that function's body.
#include "opt/loops/bulk.hpp"

namespace qbecc {
namespace {

constexpr uint32_t largest_chunk = 32; ///< in bytes
constexpr uint32_t most_turns_in_chunk = 16;
constexpr uint32_t least_chunks = 2; ///< of a loop whose length is known

class Bulk {
public:
    Bulk(Function& function, const LoopShape& loop, Motions& motions)
        : function_(function), loop_(loop), motions_(motions), build_(motions.build) {}

    bool recognise() {
        if (loop_.blocks().size() != 1) return false;
        for (Value value : function_.instructions(loop_.header)) {
            Op op = function_[value].op;
            Value& access = op == Op::Load ? load_ : store_;
            if (op == Op::Load || op == Op::Store) {
                if (access != none<Value> || !is_dense(value)) return false;
                access = value;
            } else if (op == Op::Phi ? !loop_.counter(value) : op != Op::Branch && !has(op, OpInfo::Pure)) {
                return false;
            }
        }
        if (store_ == none<Value>) return false;
        size_ = function_[store_].access_size();
        chunk_ = std::min(largest_chunk, most_turns_in_chunk * size_);
        Value stored = function_[store_].args[1];
        return load_ == none<Value> ? loop_.is_invariant(stored)
                                    : stored == load_ && function_[load_].access_size() == size_;
    }

    bool build() {
        auto [turns, condition] = motions_.sure_repeats();
        if (turns == none<Value>) return false;
        turns = build_.make(Op::And, turns, ~uint64_t{chunk_ / size_ - 1});
        if (range_of(function_, turns).is_within({0, least_chunks * chunk_ / size_ - 1})) return false;
        Value zero = function_.constant(Type::Long, 0);
        turns = build_.select(condition, turns, zero);
        Value destination = start_of(store_);
        Value source = load_ == none<Value> ? repeated(function_[store_].args[1]) : start_of(load_);
        if (load_ != none<Value>) {
            // A long may not be read before an earlier turn has written part of it.
            Value lead = descends_ ? build_.make(Op::Subtract, source, destination)
                                   : build_.make(Op::Subtract, destination, source);
            Value are_apart =
                build_.compare(Condition::AboveEqual, lead, function_.constant(Type::Long, sizeof(uint64_t)));
            turns = build_.select(are_apart, turns, zero);
        }
        if (is_guarded_) turns = build_.select(motions_.build_guard(), turns, zero);
        Value is_needed = build_.compare(Condition::NotEqual, turns, zero);
        if (is_needed == function_.constant(Type::Word, 0)) return false;
        skip_turns(turns);
        add_loop(is_needed, destination, source, build_.make(Op::Multiply, turns, directed(size_)));
        return true;
    }

private:
    int32_t directed(uint32_t bytes) const {
        return descends_ ? -static_cast<int32_t>(bytes) : static_cast<int32_t>(bytes);
    }

    /// Whether each turn's access lies next to the last, on the same side as for any other access.
    bool is_dense(Value access) {
        const Inst& inst = function_[access];
        const Motion* motion = motions_.of(inst.args[0]);
        if (motion == nullptr || inst.flags != 0 || !function_.is_constant(motion->step)) return false;
        is_guarded_ |= motion->is_guarded;
        int64_t step = function_[motion->step].integer();
        if (load_ == none<Value>) descends_ = step < 0;
        return step == directed(inst.access_size());
    }

    Value start_of(Value access) {
        Motion motion = *motions_.of(function_[access].args[0]);
        return build_.make(Op::Add, motion.base, static_cast<uint64_t>(motion.offset) + function_[access].offset());
    }

    /// A long that is full of the element.
    Value repeated(Value element) {
        Value bits = build_.extend(Type::Long, width_for(size_, Type::Long), element);
        return build_.make(Op::Multiply, bits, UINT64_MAX / low_mask(8 * size_));
    }

    void skip_turns(Value turns) {
        for (Value phi : function_.phis(loop_.header)) {
            Counter counter = *loop_.counter(phi);
            Value distance = build_.make(Op::Multiply, build_.reinterpret(function_.type_of(phi), turns), counter.step);
            Value start = build_.make(Op::Add, counter.start, distance);
            function_.operands(phi)[loop_.arrival(loop_.entry)] = start;
        }
    }

    void add_loop(Value is_needed, Value destination, Value source, Value length) {
        Value zero = function_.constant(Type::Long, 0);
        Block before = loop_.entry.block;
        Block body = function_.split_edge(before, 0);
        Block after = function_.split_edge(body, 0);
        auto branch = [&](Block block, Value condition, Block other) {
            return function_.add_branch(block, Inst::make(Op::Branch, Type::None, condition), other);
        };
        if (!function_.is_constant(is_needed)) branch(before, is_needed, after);

        Value end = function_.terminator(body);
        auto add = [&](Value left, Value right) {
            return function_.insert_before(end, Inst::make(Op::Add, Type::Long, left, right));
        };
        Value done = function_.add_phi(body, Type::Long, zero, function_.location_of(store_));
        Value to = add(destination, done);
        Value from = load_ == none<Value> ? none<Value> : add(source, done);
        for (uint32_t distance = 0; distance < chunk_; distance += sizeof(uint64_t)) {
            int32_t offset = directed(descends_ ? distance + sizeof(uint64_t) - size_ : distance);
            if (from != none<Value>)
                source = function_.insert_before(end, Inst::load(Type::Long, Width::Full, from, offset));
            function_.insert_before(end, Inst::store(Type::Long, Width::Full, to, source, offset));
        }
        Value next = add(done, function_.constant(Type::Long, directed(chunk_)));
        uint32_t arrival =
            branch(body, function_.insert_before(end, Inst::compare(Condition::Equal, next, length)), body);
        function_.operands(done)[arrival] = next;
    }

    Function& function_;
    const LoopShape& loop_;
    Motions& motions_;
    Folder& build_;
    Value load_ = none<Value>;
    Value store_ = none<Value>;
    uint32_t size_ = 0; ///< of an element
    uint32_t chunk_ = 0;
    bool descends_ = false;
    bool is_guarded_ = false;
};

} // namespace

bool add_bulk_loop(Function& function, const LoopShape& loop, Motions& motions) {
    Bulk bulk(function, loop, motions);
    return bulk.recognise() && bulk.build();
}

} // namespace qbecc
