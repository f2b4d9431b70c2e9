// Turns the reads and writes of variables into SSA values.
//
// Phis go on the iterated dominance frontier of a variable's writes, but are only made once a read reaches them, so the
// result is pruned without a liveness analysis. The work for a variable is near-linear in its reads, writes and phis,
// whatever the size of the function.
#pragma once

#include "analysis/flow.hpp"

namespace qbecc {

enum class Variable : uint32_t {};

/// Reads and writes are reported in dominator preorder, and within a block in their own order. The graph may not
/// change.
class SsaBuilder {
public:
    SsaBuilder(Function& function, const Dominators& dominators, Arena& scratch);

    /// Variables are numbered in sequence. Knowing that there is only one write saves work.
    Variable add_variable(Type type, bool is_written_once = false);
    Type type_of(Variable variable) const { return variables_[raw(variable)].type; }

    /// Promises that `block` dominates every write, and that one of them comes before each read. That saves work.
    void confine(Variable variable, Block block) {
        variables_[raw(variable)].scope = dominators_.nodes[block].position;
    }

    void write(Variable variable, Block block, Value value);
    /// The value here. It may be a stand-in that `finish` replaces: `spare` if given, which is an instruction of the
    /// variable's type, or else a new value.
    Value read(Variable variable, Block block, Value spare = none<Value>);
    void finish();

private:
    static constexpr uint32_t no_site = UINT32_MAX;
    /// A block's last write, or its read of a value from outside; each kind is chained backwards.
    struct Site {
        Block block;
        Value value;
        uint32_t previous;
    };
    struct State {
        Type type;
        bool is_written_once;
        Block block = none<Block>; ///< of the latest read or write
        Value value = none<Value>; ///< at that point
        /// The preorder position of a block outside whose subtree no phi is needed: that of the first write, if it
        /// dominates all else.
        uint32_t scope = 0;
        uint32_t last_write = no_site;
        uint32_t last_read = no_site;
    };
    class Resolver;

    Function& function_;
    const Dominators& dominators_;
    Arena& scratch_;
    List<State> variables_;
    List<Site> sites_;
    bool has_stand_ins_ = false;
};

} // namespace qbecc
