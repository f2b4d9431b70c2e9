// Copies blocks, and repairs SSA form once for all the copies that a pass made.
//
// Until `finish`, the name of a copied value stands for whichever of its versions ran last. Facts about a name stay
// true, but a pass must not look through the phis of a copied block, which no longer list all that it can be.
#pragma once

#include "opt/context.hpp"
#include "opt/control/ssa_builder.hpp"

namespace qbecc {

class Duplicator {
public:
    static constexpr uint32_t every_exit = UINT32_MAX;

    Duplicator(Function& function, PassContext& context);

    /// Copies `region` and sends `entries`, which are predecessors of its first block, to the copy. No other block may
    /// be entered from outside, and definitions come before uses. An edge back to the first block leads from the copy
    /// to the original. With `only_exit`, the last block's copy jumps to that successor. Returns the first block's
    /// copy.
    Block duplicate(std::span<const Block> region, std::span<const Edge> entries, uint32_t only_exit = every_exit);
    /// Copies a whole loop, and sends one way into it to the copy.
    Block duplicate_loop(std::span<const Block> blocks, Edge entry);
    /// In the latest copy; the original if it was not part of that.
    Value in_copy(Value value) const;
    Block in_copy(Block block) const { return block_copies_[block]; }
    /// Also removes the blocks that have become unreachable. Returns whether anything was copied.
    bool finish();

private:
    struct Version {
        Value latest_copy = none<Value>;
        Variable variable = none<Variable>; ///< for the original and for its copies
        bool is_reader = false;
    };

    void copy_instruction(Value value, Block to);
    void connect(Block from, uint32_t position, Block head);
    void confine_variables(SsaBuilder& builder, const Dominators& dominators);
    void rename(Block block, SsaBuilder& builder, List<Value>& readers);

    Function& function_;
    PassContext& context_;
    Table<Value, Version> versions_;
    Table<Block, Block> block_copies_;
    List<Type> variable_types_;
    List<Value> versioned_; ///< the originals and the copies
    List<Value> operands_;
    List<uint32_t> table_;
    Value first_new_value_{}; ///< of the current copy
    Block first_new_block_{};
    bool copies_loop_ = false;
};

/// The instructions that a copy of the block would add, phis and the terminator aside. Counting stops past `limit`.
uint32_t size_of_block(const Function& function, Block block, uint32_t limit);

} // namespace qbecc
