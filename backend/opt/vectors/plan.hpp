// Whether a loop's turns can run several at a time, how many of them, and on what conditions.
#pragma once

#include "opt/vectors/reductions.hpp"
#include "opt/vectors/steady.hpp"
#include "opt/vectors/streams.hpp"

namespace qbecc {

/// A quick look at an innermost loop, before any analysis is paid for.
bool may_suit_vectors(const Function& function, const LoopShape& loop);

/// What must be known of the whole function. Most candidates are refused before it is needed.
class Surroundings {
public:
    Surroundings(const Function& function, PassContext& context) : function_(function), context_(context) {}

    /// Does nothing after the first time, which comes before any block is added.
    void analyse();
    const Aliases& aliases() const { return *aliases_; }
    bool leaves_its_loop(Value value) const { return leaves_its_loop_[value]; }

private:
    const Function& function_;
    PassContext& context_;
    std::optional<Aliases> aliases_;
    Table<Value, bool> leaves_its_loop_;
};

/// Whatever it computes goes at the end of the loop's preheader.
class VectorPlan {
public:
    VectorPlan(Function& function, const LoopShape& loop, Motions& motions, Arena& scratch);

    /// These two return false if the loop does not suit.
    bool survey(Surroundings& surroundings);
    bool count_turns(unsigned lanes);

    const Value last_old; ///< in the preheader. All that follows it serves the vector loop alone
    SteadyValues steady;
    // From `survey`.
    Streams streams;
    List<Reduction> reductions;
    List<Value> watched; ///< the loads that the bounds come from
    List<Value> leaving; ///< the values that are used after the loop
    /// Whether the vector loop may take the last turn. If not, it leaves that one to compute what is `leaving`.
    bool may_finish = true;
    unsigned scalar_cost = 0; ///< of a turn, in instructions
    unsigned least_lane_size = 1;
    // From `count_turns`.
    Value turns{};          ///< of the original loop that the vector loop takes: a long
    Value is_long_enough{}; ///< one of the conditions
    List<Value> conditions; ///< words that must be nonzero, in the order in which they were made

private:
    bool visit(Value value);
    bool add_check(Block block);
    void find_leaving(const Surroundings& surroundings);

    Function& function_;
    const LoopShape& loop_;
    Motions& motions_;
    Arena& scratch_;
    List<Motions::SureRepeats> limits_; ///< how many turns pass each check, with no count if all do; and then the exit
    bool needs_guard_ = false;
};

} // namespace qbecc
