// What an integer can be at one place in a function, judged from the branches that lead there and from how loops
// count. Arithmetic wraps, so a counter is known to keep its sign only where a test stops it in time.
#pragma once

#include "analysis/flow.hpp"
#include "analysis/known_bits.hpp"

namespace qbecc {

/// A branch that control has passed, and which way. It also stands for the guards of the block that it ends.
struct Guard {
    Value condition = none<Value>;
    bool is_nonzero = false;
    Block from = none<Block>;
};

/// An integer comparison that is known to hold. `right` is `none` for zero.
struct Fact {
    Condition condition;
    Value left;
    Value right;
};

class Guards {
public:
    Guards(const Function& function, const Dominators& dominators, Arena& scratch);

    /// The nearest guard on every path to the block.
    Guard at(Block block) const { return nearest_.covers(block) ? nearest_[block] : Guard{}; }
    /// `edge` is one of a block's predecessors.
    Guard on(Edge edge) const;
    void set(Block block, Guard guard) {
        nearest_.cover(function_.block_count());
        nearest_[block] = guard;
    }

    /// Reports the nearest few facts about `value`, with `value` on the left.
    template <class Report> void for_each_fact(Value value, Guard guard, Report&& report) const {
        for (unsigned step = 0; step < max_guards && guard.condition != none<Value>; ++step, guard = at(guard.from)) {
            if (guard.condition == value)
                report(Fact{guard.is_nonzero ? Condition::NotEqual : Condition::Equal, value, none<Value>});
            const Inst test = function_[guard.condition];
            if (test.op != Op::Compare || (test.args[0] != value && test.args[1] != value)) continue;
            if (is_float(test.condition())) continue;
            Condition condition = guard.is_nonzero ? test.condition() : opposite(test.condition());
            Value other = test.args[test.args[0] == value];
            if (function_.is_constant(other) && function_[other].bits() == 0) other = none<Value>;
            report(Fact{test.args[0] == value ? condition : mirrored(condition), value, other});
        }
    }
    /// The outcome of an integer comparison, if a guard has compared the same two values. Zero is `none`.
    std::optional<bool> outcome(Condition condition, Value left, Value right, Guard guard) const;

private:
    static constexpr unsigned max_guards = 8;

    const Function& function_;
    Table<Block, Guard> nearest_;
};

/// A loop's phi is bounded when it is first asked about.
class Ranges {
public:
    Ranges(const Function& function, Flow& flow, Arena& scratch);

    const Guards& guards() const { return guards_; }
    Range at(Value value, Guard guard);
    Range at(Value value, Block block) { return at(value, guards_.at(block)); }
    /// Records what a value can be anywhere.
    void set(Value value, Range range);

private:
    Range search(Value value, Guard guard);
    Range from_operands(Value value, Guard guard);
    Range unwrapped(const Inst& inst, Guard guard);
    Range arriving(Value phi, Loop loop, bool from_inside);
    Range bound_loop_phi(Value phi, Loop loop);
    bool is_old(Block block) const { return raw(block) < loops_.innermost.size(); }

    const Function& function_;
    const Loops& loops_;
    Guards guards_;
    Table<Value, uint32_t> known_position_; ///< in `known_`, or zero
    List<Range> known_;
    int steps_left_ = 0;
    unsigned open_phis_ = 0;
    bool is_supposing_ = false;
};

} // namespace qbecc
