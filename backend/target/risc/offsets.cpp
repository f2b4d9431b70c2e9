// An access reaches 2 KiB either way from its base. For a field further off, this adds the offset's high part to the
// base in the IR, so that neighbouring accesses share the sum, and a loop computes it once if it can.
#include <optional>

#include "target/risc/risc.hpp"

namespace qbecc::risc {
namespace {

class OffsetSplitter {
public:
    OffsetSplitter(Function& function, Flow& flow)
        : function_(function), dominators_(flow.dominators()), loops_(flow.loops()) {}

    void split(Value access) {
        int32_t offset = function_[access].offset();
        Value base = moved_base(access, function_[access].args[0], offset - low_part(offset));
        function_[access].args[0] = base;
        function_[access].set_offset(low_part(offset));
    }

private:
    struct Sum {
        Value base = none<Value>;
        int32_t distance = 0;
        Value value = none<Value>;
    };

    bool is_invariant(Value value, Loop loop) const {
        Block block = function_.block_of(value);
        return block == none<Block> || (loop != none<Loop> && !loops_.contains(loop, block));
    }

    Value add_number(Value position, Value base, int32_t distance) {
        return Inserter(function_, position).plus(base, distance);
    }

    Value moved_base(Value access, Value base, int32_t distance) {
        Block block = function_.block_of(access);
        Sum& known = sums_[(raw(base) * 5 + (static_cast<uint32_t>(distance) >> immediate_bits)) % sums_.size()];
        if (known.base == base && known.distance == distance &&
            dominators_.dominates(function_.block_of(known.value), block))
            return known.value;

        Loop loop = loops_.innermost[block];
        auto [start, index, unused] = function_[base].args;
        Value sum = none<Value>;
        if (loop != none<Loop> && is_invariant(base, loop)) {
            sum = add_number(function_.terminator(dominators_.parent(loops_.loops[loop].header)), base, distance);
        } else if (function_[base].op == Op::Add && is_invariant(start, loop) && !function_.is_constant(index)) {
            // (start + index) + distance  =>  (start + distance) + index. As `start` is invariant, this recurs once.
            Value moved = moved_base(access, start, distance);
            sum = Inserter(function_, access).apply(Op::Add, moved, index);
        } else {
            sum = add_number(access, base, distance);
        }
        known = {base, distance, sum};
        return sum;
    }

    Function& function_;
    const Dominators& dominators_;
    const Loops& loops_;
    std::array<Sum, 32> sums_{};
};

} // namespace

// A slot or symbol takes any offset. Blocks are visited in reverse postorder, so a known sum is never ahead in its
// block.
void split_far_offsets(const Processor& processor, Function& function, PassContext& context) {
    std::optional<OffsetSplitter> splitter;
    for (Block block : context.flow.loops().nested_order) {
        for (Value value : function.instructions(block)) {
            const Inst& inst = function[value];
            if ((inst.op != Op::Load && inst.op != Op::Store) || fits_signed(inst.offset(), immediate_bits)) continue;
            if (has(function[inst.args[0]].op, OpInfo::Floating)) continue;
            if (!processor.mnemonic_for(access_kind(inst), inst.offset()).empty()) continue;
            if (!splitter) splitter.emplace(function, context.flow);
            splitter->split(value);
        }
    }
}

} // namespace qbecc::risc
