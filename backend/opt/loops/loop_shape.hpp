// What the loop passes share: which loops are worth their time, and the parts of a loop.
#pragma once

#include <optional>

#include "opt/context.hpp"

namespace qbecc {

/// The loops with few enough levels inside them that a pass may walk each in full and stay linear. Inner ones first.
List<Loop> low_loops(const Loops& loops, Arena& scratch);

/// Gives each of the `low_loops` a *preheader*: a block that only jumps to the header, and is the only way in.
/// Returns whether it had to add any.
bool add_preheaders(Function& function, PassContext& context);

/// A header phi that each turn changes by the same amount.
struct Counter {
    Value phi;
    Value start;
    Value step;
    Value next; ///< `phi + step`
};

/// The latch goes round again while `counter.phi + offset` stands in this relation to `bound`.
struct ExitTest {
    Counter counter;
    int64_t offset;
    Condition condition;
    Value bound;      ///< `none` for zero
    Value comparison; ///< what the latch branches on
};

class LoopShape {
public:
    LoopShape(const Function& function, const Loops& loops, Loop loop);

    std::span<const Block> blocks() const { return loops_.blocks_of(loop_); }
    /// False for a block that is newer than the analysis.
    bool contains(Block block) const { return raw(block) < loops_.position.size() && loops_.contains(loop_, block); }
    /// Whether the block is in no inner loop.
    bool owns(Block block) const { return contains(block) && loops_.innermost[block] == loop_; }
    bool is_invariant(Value value) const { return !contains(function_.block_of(value)); }
    bool leaves(Block block) const;

    /// Whether the header has one way in and one way back, which the members below need.
    bool is_simple() const { return entry.block != none<Block> && latch.block != none<Block>; }
    std::optional<Counter> counter(Value phi) const;
    bool has_counter() const;
    /// The counter that `value` equals, or lies at a constant distance from.
    std::optional<Counter> counter_near(Value value, int64_t& offset) const;
    std::optional<ExitTest> exit_test() const;
    /// The position of an edge among the header's predecessors.
    uint32_t arrival(Edge edge) const { return function_.successors(edge.block)[edge.position].position; }
    /// What a phi of the header takes from that edge.
    Value operand_of(Value phi, Edge edge) const { return function_.operands(phi)[arrival(edge)]; }

    Block header;
    Edge entry{none<Block>, 0}; ///< if there is just one
    Edge latch{none<Block>, 0}; ///< likewise

private:
    const Function& function_;
    const Loops& loops_;
    Loop loop_;
};

} // namespace qbecc
