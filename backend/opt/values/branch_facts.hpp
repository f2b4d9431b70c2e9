// What the branches on the way to a block say about values, for a walk in dominator preorder.
#pragma once

#include "analysis/flow.hpp"
#include "analysis/known_bits.hpp"

namespace qbecc {

class BranchFacts {
public:
    BranchFacts(Function& function, const Dominators& dominators, Arena& scratch);

    /// Moves on to a block, and learns from the branch that leads to it if that is the only way in.
    void enter(Block block);
    Range range(Value value);
    /// How many of the lowest bits were tested, and found clear.
    unsigned low_zeros(Value value);
    /// The outcome of a comparison, if an earlier one of the same operands settles it.
    std::optional<bool> outcome(Condition condition, Value left, Value right);

private:
    /// In the blocks that `block` dominates, the subject and `other` satisfy `condition`.
    struct Fact {
        Range range; ///< of the subject, by this fact and the earlier ones
        Block block;
        Value other;
        uint32_t earlier;
        Condition condition;
        uint8_t low_zeros = 0; ///< of the subject, by this fact alone
    };
    static constexpr uint32_t no_fact = 0;

    uint32_t latest(Value subject);
    Range evident_range(Value value);
    void learn(Value subject, Condition condition, Value other, Range bounds);
    void learn_comparison(Condition condition, Value left, Value right);
    void learn_from_zero(Value zero);

    Function& function_;
    const Dominators& dominators_;
    Table<Value, uint32_t> latest_;
    List<Fact> facts_;
    Value zero_;
    Block block_{};
};

} // namespace qbecc
