// Runs the turns of a simple loop several at a time, in vectors.
//
// The loop's blocks form one line. It has a counted exit at the bottom, perhaps bounds checks on the way, and accesses
// that each move by their own size. A new loop before it takes as many whole vectors as are sure to pass every test.
// The original does the rest, or everything if a condition fails:
//
//     preheader --> conditions --> setup --> vector loop --> after ----------------+
//                       |                                      |                   v
//                       +--------------> resume <--------------+--> original --> join
//
// A bound in shared memory is read again in each turn of the vector loop, which stops early if it has changed.
#include <algorithm>
#include <utility>

#include "ir/likelihood.hpp"
#include "opt/passes.hpp"
#include "opt/vectors/lanes.hpp"
#include "opt/vectors/plan.hpp"

namespace qbecc {
namespace {

constexpr unsigned loop_cost = 2;    ///< of a step and a branch
constexpr unsigned least_gain = 130; ///< in hundredths: the instructions of the turns, over those of the vector turn

/// Builds the vector loop apart from the function, and joins it in only if it turns out well.
class Rewrite {
public:
    Rewrite(Function& function, PassContext& context, const LoopShape& loop, Motions& motions, VectorPlan& plan)
        : function_(function), context_(context), loop_(loop), motions_(motions), plan_(plan),
          loop_branch_(function.terminator(loop.latch.block)) {}

    bool attempt(unsigned lane_size) {
        if (!plan_.count_turns(vector_size / lane_size)) return false;
        Block setup = add_block();
        Block body = add_block();
        function_.add_edge(setup, body);
        function_.add_edge(body, body);
        VectorBuilder build(function_, context_.target, setup, body);
        build.location = function_.location_of(loop_branch_);
        Lanes lanes(function_, loop_, motions_, plan_.streams, build, lane_size, body, context_.scratch);
        lanes.build(plan_.reductions);
        unsigned cost = build.cost() + loop_cost + plan_.watched.size();
        if (build.has_failed() || cost * least_gain > 100 * lanes.count() * plan_.scalar_cost) {
            function_.clear_block(body);
            function_.clear_block(setup);
            return false;
        }
        Block after = add_block();
        Value turns = close_loop(body, after, lanes);
        build.move_to(after);
        connect(setup, after, turns, lanes);
        return true;
    }

private:
    /// A value of the original loop, and what it is after the vector loop.
    struct Outcome {
        Value value;
        Value result;
    };

    Block add_block() {
        Block block = function_.add_block();
        function_.append(block, Inst::make(Op::Jump, Type::None), function_.location_of(loop_branch_));
        return block;
    }

    /// Returns how many turns of the original were done, as seen from `after`.
    Value close_loop(Block body, Block after, const Lanes& lanes) {
        Value end = function_.terminator(body);
        auto add = [&](Inst inst) { return function_.insert_before(end, inst); };
        int64_t step = lanes.position_step();
        Value next = add(
            Inst::make(Op::Add, Type::Long, lanes.position(), function_.constant(Type::Long, lanes.count() * step)));
        function_.operands(lanes.position()).back() = next;
        for (Value cell : plan_.watched) {
            Value is_same = add(Inst::compare(Condition::Equal, add(function_[cell]), cell));
            function_.add_branch(std::exchange(body, function_.split_with_jump(end)),
                                 hinted_branch(is_same, BranchHint::Likely), after);
        }
        Value length = motions_.build.make(Op::Multiply, plan_.turns, step);
        function_.add_branch(
            body, hinted_branch(add(Inst::compare(Condition::NotEqual, next, length)), BranchHint::VectorLatch), after);
        if (plan_.watched.empty()) return plan_.turns;
        Folder there(function_, context_.target, function_.terminator(after));
        // Through a phi, or the folder would reach back to the old position and keep it in a register of its own.
        Value bytes = function_.add_phi(after, Type::Long, next, function_.location_of(end));
        if (step < 0) bytes = there.make(Inst::make(Op::Negate, Type::Long, bytes));
        return there.make(Op::ShiftRight, bytes, std::countr_zero<uint64_t>(std::abs(step)));
    }

    /// For a reduction's phi, the turn is the first that the vector loop did not run; for its `next`, the last that it
    /// did.
    Value value_in_turn(Value value, Value turn, Lanes& lanes, Folder& build) {
        for (const Reduction& reduction : plan_.reductions)
            if (value == reduction.phi || value == reduction.next) return lanes.result_of(reduction, build);
        if (Value twin = plan_.steady.twin_of(value); twin != none<Value>) return twin;
        const Motion& motion = *motions_.of(value);
        Value travel = build.make(Op::Multiply, build.reinterpret(function_.type_of(value), turn), motion.step);
        return build.make(Op::Add, build.make(Op::Add, motion.base, travel), motion.offset);
    }

    /// Whether the original would go on to the turn, at the start of which its counter has this value.
    Value test_before(Value counter, Folder& build) {
        const ExitTest& exit = *motions_.exit_test();
        Value tested = build.make(Op::Add, counter, exit.offset - function_[exit.counter.step].bits());
        Value zero = function_.constant(function_.type_of(tested), 0);
        return build.compare(exit.condition, tested, exit.bound == none<Value> ? zero : exit.bound);
    }

    void connect(Block setup, Block after, Value turns, Lanes& lanes) {
        Folder there(function_, context_.target, function_.terminator(after));
        Value last_turn = there.make(Op::Add, turns, UINT64_MAX);
        Value always = function_.constant(Type::Word, 1);
        List<Outcome> resumed(context_.scratch);
        for (Value phi : function_.phis(loop_.header)) resumed.push({phi, value_in_turn(phi, turns, lanes, there)});
        Value counter = std::ranges::find(resumed, motions_.exit_test()->counter.phi, &Outcome::value)->result;
        Value goes_on = plan_.may_finish ? test_before(counter, there) : always;
        List<Outcome> leaving(context_.scratch);
        for (Value value : plan_.leaving)
            if (goes_on != always) leaving.push({value, value_in_turn(value, last_turn, lanes, there)});
        plan_.steady.restore();

        uint32_t entry = loop_.arrival(loop_.entry);
        Block resume = add_conditions(setup);
        uint32_t arrival = function_.add_edge(after, resume);
        for (auto [phi, result] : resumed) {
            Value start = function_.operands(phi)[entry];
            Value merged = function_.add_phi(resume, function_.type_of(phi), start, function_.location_of(phi));
            function_.operands(merged)[arrival] = result;
            function_.operands(phi)[entry] = merged;
        }
        function_[loop_branch_].detail = raw(BranchHint::RemainderLatch);
        if (goes_on != always) add_join(after, goes_on, leaving);
    }

    /// Leads the preheader to the vector loop, with each test just after the instructions that were made for it.
    /// Returns the block before the original, to which a failed test leads.
    Block add_conditions(Block setup) {
        Block block = loop_.entry.block;
        Block resume = function_.split_edge(block, 0);
        Block declined = function_.split_edge(block, 0);
        function_.redirect_edge(block, 0, setup);
        block = function_.split_with_jump(plan_.last_old == none<Value> ? function_.first(block)
                                                                        : function_.next(plan_.last_old));
        for (Value condition : plan_.conditions) {
            if (function_.is_constant(condition)) continue;
            Block rest = function_.split_with_jump(function_.block_of(condition) == block ? function_.next(condition)
                                                                                          : function_.first(block));
            function_.add_branch(
                std::exchange(block, rest),
                hinted_branch(condition, condition == plan_.is_long_enough ? BranchHint::Unusual : BranchHint::Likely),
                declined);
        }
        return resume;
    }

    // Values have no lists of their users. So each one that leaves becomes the join's phi, and the loop gets a copy.
    void add_join(Block after, Value goes_on, std::span<const Outcome> leaving) {
        Block join = function_.split_edge(loop_.latch.block, 1 - loop_.latch.position);
        function_.add_branch(after, hinted_branch(goes_on, BranchHint::None), join);
        for (auto [value, result] : leaving) {
            Value copy = function_.insert_before(value, function_[value]);
            for (Block block : loop_.blocks())
                for (Value user : function_.instructions(block))
                    std::ranges::replace(function_.operands(user), value, copy);
            function_.unlink(value);
            function_[value] = function_.listed(Op::Phi, function_.type_of(copy), std::array{copy, result});
            function_.prepend(join, value);
        }
        if (function_.is_constant(goes_on)) function_.keep_only_successor(after, 1);
    }

    Function& function_;
    PassContext& context_;
    const LoopShape& loop_;
    Motions& motions_;
    VectorPlan& plan_;
    Value loop_branch_;
};

List<Loop> find_candidates(const Function& function, PassContext& context) {
    const Loops& loops = context.flow.loops();
    List<Loop> candidates(context.scratch);
    for (Loop loop : loops.loops.indices())
        if (loops.loops[loop].is_innermost && may_suit_vectors(function, LoopShape(function, loops, loop)))
            candidates.push(loop);
    std::ranges::sort(candidates, {}, [&](Loop loop) { return loops.loops[loop].blocks.start; });
    return candidates;
}

} // namespace

// A loop comes after those that dominate it: it may add uses of their values, which by then are in their joins.
bool vectorise_loops(Function& function, PassContext& context) {
    if (context.target.vector_cost == nullptr) return false;
    List<Loop> candidates = find_candidates(function, context);
    if (candidates.empty()) return false;
    if (add_preheaders(function, context)) candidates = find_candidates(function, context);
    const Loops& loops = context.flow.loops();
    Motions motions(function, context);
    Surroundings surroundings(function, context);
    bool is_vectorised = false;
    for (Loop candidate : candidates) {
        LoopShape loop(function, loops, candidate);
        if (function.successors(loop.entry.block).size() != 1) continue;
        VectorPlan plan(function, loop, motions, context.scratch);
        if (!plan.survey(surroundings)) continue;
        Rewrite rewrite(function, context, loop, motions, plan);
        unsigned size = plan.least_lane_size;
        while (size <= size_of(Type::Long) && !rewrite.attempt(size)) size *= 2;
        is_vectorised |= size <= size_of(Type::Long);
    }
    if (is_vectorised) remove_unreachable_blocks(function, context.flow);
    return true;
}

} // namespace qbecc
