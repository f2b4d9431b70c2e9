// A loop's *steady* values: those that would be invariant if its stores never reached what it loads from fixed
// addresses. IL has no types to tell pointers apart, so `v->data[i] = 0` reloads `v->data` in each turn, and the test
// reloads `v->length`.
//
// Each steady value gets a twin before the loop. While this object lives the loop uses the twins, so that its analysis
// sees invariants. What that finds holds only if the stores are shown to miss the cells.
#pragma once

#include "opt/loops/loop_shape.hpp"
#include "opt/values/folder.hpp"

namespace qbecc {

class SteadyValues {
public:
    SteadyValues(Function& function, const LoopShape& loop, Arena& scratch);
    SteadyValues(const SteadyValues&) = delete;
    SteadyValues& operator=(const SteadyValues&) = delete;
    ~SteadyValues() { restore(); }

    /// Gives the loop its own values back for good.
    void restore();
    /// Or only for the length of a call.
    template <class Call> void suspend(Call call) {
        exchange_operands();
        call();
        exchange_operands();
    }
    /// `none` for a value that is not steady.
    Value twin_of(Value value) const;
    /// Adds words that must be nonzero for the phis among them to be steady.
    void add_conditions(Folder& before, List<Value>& conditions) const;
    /// Replaces values from before the loop by the twin loads that they are computed from.
    void reduce_to_cells(List<Value>& values) const;

private:
    struct Twin {
        Value original;
        Value twin;
        bool may_be_stale; ///< depends on a load that follows a store, so even the first turn may see another value
    };
    struct Edit {
        Value user;
        uint32_t operand;
        Value other; ///< the original or the twin: whichever the user does not have now
    };

    void exchange_operands();
    void visit_body();
    void visit(Value value, bool follows_store, bool follows_exit);

    Function& function_;
    const LoopShape& loop_;
    List<Twin> twins_;
    List<Edit> edits_;
};

} // namespace qbecc
