// Copies the blocks of one function into another: to inline it, or to keep it without the gaps that passes leave.
#pragma once

#include "ir/function.hpp"
#include "support/arena.hpp"

namespace qbecc {

class BodyCopier {
public:
    BodyCopier(const Function& source, Function& target, Arena& scratch);

    /// Makes the copy use `replacement` in place of `original`, which is then not copied.
    void substitute(Value original, Value replacement) { values_[original] = replacement; }
    /// Makes the copy an inlined call in the eyes of a debugger. `site` is in the target.
    void describe_as_call_at(Location site);
    /// `order` is a reverse postorder of the source. Its entry continues `start`, which has no terminator yet.
    void copy_blocks(std::span<const Block> order, Block start);
    /// For a source of one block: copies all but its terminator.
    void copy_straight_line(Value position);

    Value copy_of(Value original) {
        return values_[original] != none<Value> ? values_[original] : copy_floating(original);
    }
    Block copy_of(Block original) const { return blocks_[original]; }

private:
    Value copy_instruction(Value original);
    Value copy_floating(Value original);
    InlinedCall add_call(Symbol callee, Location site, InlinedCall parent);
    InlinedCall copy_call(InlinedCall original);
    Location copy_location(Location original);

    const Function& source_;
    Function& target_;
    Table<Value, Value> values_;
    Table<Block, Block> blocks_;
    Table<InlinedCall, InlinedCall> calls_;
    InlinedCall outer_call_ = none<InlinedCall>;
    List<Value> operands_;
    List<Value> phis_; ///< copies that still have the operands of their originals
};

} // namespace qbecc
