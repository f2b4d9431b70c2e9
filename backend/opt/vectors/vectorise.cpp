// Runs the turns of a simple loop several at a time, in vectors.
//
// The loop is one block with a counted exit, whose accesses each move by their own size. A new loop before it takes as
// many whole vectors as it safely can, and the original does the rest, or everything if a condition fails:
//
//     preheader --> conditions --> setup --> vector loop --> after -----------------+
//         |             |                                      |                    v
//         +-------------+--------------> resume <--------------+ --> original --> join
//
// A bound in shared memory is read again in each turn of the vector loop, which stops early if it has changed.
#include <algorithm>
#include <utility>

#include "ir/likelihood.hpp"
#include "opt/passes.hpp"
#include "opt/vectors/lanes.hpp"
#include "opt/vectors/steady.hpp"

namespace qbecc {
namespace {

constexpr uint32_t max_size = 100;
constexpr uint32_t max_watched = 2;
constexpr unsigned loop_cost = 2;      ///< of a step and a branch
constexpr unsigned least_gain = 130;   ///< in hundredths: the turns' instructions, over the vector turn's
constexpr unsigned least_turns = 4;    ///< that repay entering the vector loop,
constexpr unsigned least_tested = 8;   ///< and testing its conditions too
constexpr unsigned measured_bits = 31; ///< of a number of turns, such that no stream's length wraps

/// Whether the loop is several blocks that could be one, as selects and range tests leave them.
bool is_straight_run(const Function& function, std::span<const Block> blocks) {
    return blocks.size() > 1 && std::ranges::all_of(blocks.first(blocks.size() - 1), [&](Block block) {
               return function[function.terminator(block)].op == Op::Jump;
           });
}

bool join_straight_loops(Function& function, PassContext& context) {
    const Loops& loops = context.flow.loops();
    for (Loop loop : loops.loops.indices()) {
        if (!is_straight_run(function, loops.blocks_of(loop))) continue;
        tidy_blocks(function, context);
        function.resolve_replacements();
        return true;
    }
    return false;
}

/// A quick look, before any analysis is paid for.
bool is_candidate(const Function& function, const LoopShape& loop) {
    if (loop.blocks().size() != 1 || !loop.is_simple() || !loop.has_counter()) return false;
    uint32_t size = 0;
    bool has_product = false;
    for (Value value : function.instructions(loop.header)) {
        const Inst& inst = function[value];
        if (++size > max_size || inst.flags != 0 || (inst.op > Op::Store && inst.op != Op::Branch)) return false;
        if (inst.op == Op::Phi && !is_integer(inst.type)) return false;
        has_product |= inst.op == Op::Store || (inst.op == Op::Phi && !loop.counter(value));
    }
    return has_product;
}

class Vectoriser {
public:
    Vectoriser(Function& function, PassContext& context)
        : function_(function), context_(context), aliases_(function, context), motions_(function, context),
          streams_(function, aliases_, motions_, context.scratch),
          is_used_outside_(context.scratch, function.value_count()), reductions_(context.scratch),
          conditions_(context.scratch), watched_(context.scratch), leaving_(context.scratch),
          resumed_(context.scratch) {
        for (Block block : function.blocks())
            for (Value value : function.instructions(block))
                for (Value operand : function.operands(value))
                    if (function.block_of(operand) != block) is_used_outside_[operand] = true;
    }

    /// A loop must come after those that dominate it: it may add uses of their values, which by then are in their
    /// joins.
    void run(const LoopShape& loop) {
        loop_ = &loop;
        last_old_ = function_.previous(function_.terminator(loop.entry.block));
        SteadyValues steady(function_, loop, context_.scratch);
        steady_ = &steady;
        if (!survey()) return;
        for (unsigned size = least_lane_size_; size <= size_of(Type::Long); size *= 2)
            if (attempt(size)) return;
    }

private:
    /// A value that is wanted after the vector loop, and what it is there.
    struct Leaving {
        Value value;
        Value result = none<Value>;
    };

    Value number(uint64_t bits) { return function_.constant(Type::Long, bits); }
    // Analysis.

    bool survey() {
        if (!loop_->exit_test()) return false;
        reductions_.clear();
        for (Value phi : function_.phis(loop_->header))
            if (!loop_->counter(phi) && steady_->twin_of(phi) == none<Value>)
                reductions_.push({phi, function_.operands(phi)[loop_->arrival(loop_->latch)]});
        if (!classify_reductions(function_, reductions_, context_.scratch)) return false;
        motions_.open(*loop_, true);
        for (Value value : function_.instructions(loop_->header))
            if (function_[value].op == Op::Load || function_[value].op == Op::Store) motions_.learn_from(value);
        streams_.clear();
        leaving_.clear();
        scalar_cost_ = least_lane_size_ = 1;
        needs_guard_ = false;
        for (Value value : function_.instructions(loop_->header))
            if (!visit(value)) return false;
        watched_.clear();
        if (Value bound = motions_.exit_test()->bound; bound != none<Value>) steady_->list_cells(bound, watched_);
        repeats_ = motions_.sure_repeats();
        return repeats_.count != none<Value> && watched_.size() <= max_watched &&
               std::ranges::all_of(watched_, [&](Value cell) { return is_integer(function_.type_of(cell)); });
    }

    bool visit(Value value) {
        const Inst inst = function_[value];
        Value twin = steady_->twin_of(value);
        bool moves = twin == none<Value> && (motions_.visit(value) || motions_.of(value) != nullptr);
        if (is_used_outside_[value]) {
            if (twin == none<Value> && !moves && std::ranges::count(reductions_, value, &Reduction::next) == 0)
                return false;
            needs_guard_ |= moves && motions_.of(value)->is_guarded;
            leaving_.push({value});
        }
        if (twin != none<Value> && inst.op == Op::Load) streams_.add_cell(value, twin);
        if (twin != none<Value> || moves || inst.op == Op::Branch) return true;
        scalar_cost_ += inst.op != Op::Phi && inst.op != Op::Truncate;
        bool is_access = inst.op == Op::Load || inst.op == Op::Store;
        if (is_access || inst.op == Op::Phi)
            least_lane_size_ = std::max(least_lane_size_, is_access ? inst.access_size() : size_of(inst.type));
        return !is_access || streams_.add(value, inst.args[0]);
    }

    /// Sets the number of turns for the vector loop, and the conditions for entering it.
    bool count_turns(unsigned lanes) {
        Folder& before = motions_.build;
        uint64_t kept = low_mask(streams_.needs_lengths() ? measured_bits : 64) & ~uint64_t{lanes - 1};
        turns_ = before.make(Op::And, before.make(Op::Add, repeats_.count, 1), kept);
        bool is_guarded = needs_guard_ || streams_.is_guarded();
        unsigned least = std::max(lanes, is_guarded || streams_.needs_lengths() ? least_tested : least_turns);
        conditions_.clear();
        conditions_.push(repeats_.condition);
        conditions_.push(before.compare(Condition::AboveEqual, turns_, number(least)));
        steady_->add_conditions(before, conditions_);
        if (!streams_.add_conditions(lanes, turns_, conditions_)) return false;
        if (is_guarded) conditions_.push(motions_.build_guard());
        return std::ranges::count(conditions_, function_.constant(Type::Word, 0)) == 0;
    }

    // The new loop is built apart from the function, and joined to it only if it turns out well.

    Block add_block() {
        Block block = function_.add_block();
        function_.append(block, Inst::make(Op::Jump, Type::None), function_.location_of(loop_branch()));
        return block;
    }
    Value loop_branch() const { return function_.terminator(loop_->header); }

    bool attempt(unsigned lane_size) {
        if (!count_turns(vector_size / lane_size)) return false;
        Block setup = add_block();
        Block body = add_block();
        function_.add_edge(setup, body);
        function_.add_edge(body, body);
        VectorBuilder build(function_, context_.target, setup, body);
        build.location = function_.location_of(loop_branch());
        Lanes lanes(function_, *loop_, motions_, streams_, build, lane_size, body, context_.scratch);
        lanes.build(reductions_);
        unsigned cost = build.cost() + loop_cost + watched_.size();
        if (build.has_failed() || cost * least_gain > 100 * lanes.count() * scalar_cost_) {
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

    /// Makes a block go on to its successor only if the condition is nonzero, and else to `other`.
    uint32_t add_branch(Block block, Value condition, BranchHint hint, Block other) {
        function_[function_.terminator(block)] = hinted_branch(condition, hint);
        return function_.add_edge(block, other);
    }

    /// Returns how many turns of the original were done, as seen from `after`.
    Value close_loop(Block body, Block after, const Lanes& lanes) {
        Value length = motions_.build.make(Op::Multiply, turns_, lanes.position_step());
        Value end = function_.terminator(body);
        Value step = number(lanes.count() * lanes.position_step());
        Value next = function_.insert_before(end, Inst::make(Op::Add, Type::Long, lanes.position(), step));
        function_.operands(lanes.position())[1] = next;
        for (Value cell : watched_) {
            Inst load = function_[cell];
            load.flags = Inst::Volatile;
            Value is_same =
                function_.insert_before(end, Inst::compare(Condition::Equal, function_.insert_before(end, load), cell));
            add_branch(std::exchange(body, split_before(end)), is_same, BranchHint::Likely, after);
        }
        Value goes_on = function_.insert_before(end, Inst::compare(Condition::NotEqual, next, length));
        add_branch(body, goes_on, BranchHint::VectorLatch, after);
        if (watched_.empty()) return turns_;
        Folder there(function_, context_.target, function_.terminator(after));
        Value bytes = lanes.position_step() < 0 ? there.make(Inst::make(Op::Negate, Type::Long, next)) : next;
        return there.make(Op::ShiftRight, bytes, std::countr_zero<uint64_t>(std::abs(lanes.position_step())));
    }

    /// For a phi, the turn is the first that the vector loop did not run; for the `next` of a reduction, its last.
    Value value_in_turn(Value value, Value turn, Lanes& lanes, Folder& build) {
        for (const Reduction& reduction : reductions_)
            if (value == reduction.phi || value == reduction.next) return lanes.result_of(reduction, build);
        if (Value twin = steady_->twin_of(value); twin != none<Value>) return twin;
        const Motion& motion = *motions_.of(value);
        Value travel = build.make(Op::Multiply, build.reinterpret(function_.type_of(value), turn), motion.step);
        return build.make(Op::Add, build.make(Op::Add, motion.base, travel), motion.offset);
    }

    void connect(Block setup, Block after, Value turns, Lanes& lanes) {
        Folder there(function_, context_.target, function_.terminator(after));
        Value last_turn = there.make(Op::Add, turns, UINT64_MAX);
        for (auto& [value, result] : leaving_) result = value_in_turn(value, last_turn, lanes, there);
        const ExitTest& exit = *motions_.exit_test();
        Type type = function_.type_of(exit.counter.phi);
        Value tested = there.make(Op::Add, value_in_turn(exit.counter.phi, last_turn, lanes, there), exit.offset);
        Value goes_on =
            there.compare(exit.condition, tested, exit.bound == none<Value> ? function_.constant(type, 0) : exit.bound);

        resumed_.clear();
        for (Value phi : function_.phis(loop_->header)) resumed_.push({phi, value_in_turn(phi, turns, lanes, there)});

        uint32_t entry = loop_->arrival(loop_->entry);
        Block resume = add_conditions(setup);
        uint32_t arrival = function_.add_edge(after, resume);
        for (auto [phi, result] : resumed_) {
            Value start = function_.operands(phi)[entry];
            Value merged = function_.add_phi(resume, function_.type_of(phi), start, function_.location_of(phi));
            function_.operands(merged)[arrival] = result;
            function_.operands(phi)[entry] = merged;
        }
        steady_->restore();
        function_[loop_branch()].detail = raw(BranchHint::RemainderLatch);
        if (goes_on != function_.constant(Type::Word, 1)) add_join(after, goes_on);
    }

    /// Ends a block just before `position`, with a jump to the rest of it.
    Block split_before(Value position) {
        Block head = function_.block_of(position);
        Block rest = function_.split_block(position);
        function_.append(head, Inst::make(Op::Jump, Type::None), function_.location_of(position));
        function_.add_edge(head, rest);
        return rest;
    }

    /// Leads the preheader to the vector loop, with each test just after the instructions that were made for it.
    /// Returns the block before the original, to which a failed test leads.
    Block add_conditions(Block setup) {
        Block block = loop_->entry.block;
        Block resume = function_.split_edge(block, 0);
        Block declined = function_.split_edge(block, 0);
        function_.redirect_edge(block, 0, setup);
        block = split_before(last_old_ == none<Value> ? function_.first(block) : function_.next(last_old_));
        for (Value condition : conditions_) {
            if (function_.is_constant(condition)) continue;
            Block rest = split_before(function_.block_of(condition) == block ? function_.next(condition)
                                                                             : function_.first(block));
            add_branch(std::exchange(block, rest), condition, BranchHint::Usual, declined);
        }
        return resume;
    }

    // Values have no lists of their users. So each one that leaves becomes the join's phi, and the loop gets a copy.
    void add_join(Block after, Value goes_on) {
        Block header = loop_->header;
        Block join = function_.split_edge(header, 1 - loop_->latch.position);
        add_branch(after, goes_on, BranchHint::None, join);
        if (function_.is_constant(goes_on)) function_.keep_only_successor(after, 1);
        for (auto [value, result] : leaving_) {
            Value copy = function_.insert_before(value, function_[value]);
            for (Value user : function_.instructions(header))
                std::ranges::replace(function_.operands(user), value, copy);
            function_.unlink(value);
            function_[value] = function_.listed(Op::Phi, function_.type_of(copy), std::array{copy, result});
            function_.prepend(join, value);
        }
    }

    Function& function_;
    PassContext& context_;
    Aliases aliases_;
    Motions motions_;
    Streams streams_;
    Table<Value, bool> is_used_outside_; ///< of its own block
    // The current loop.
    const LoopShape* loop_ = nullptr;
    SteadyValues* steady_ = nullptr;
    List<Reduction> reductions_;
    List<Value> conditions_;
    List<Value> watched_; ///< the loads that the bound comes from
    List<Leaving> leaving_;
    List<Leaving> resumed_; ///< the original's phis
    Motions::SureRepeats repeats_;
    Value last_old_{}; ///< in the preheader. All that follows it is for the vector loop alone
    Value turns_{};
    unsigned scalar_cost_ = 0;
    unsigned least_lane_size_ = 0;
    bool needs_guard_ = false;
};

} // namespace

bool vectorise_loops(Function& function, PassContext& context) {
    if (context.target.vector_cost == nullptr) return false;
    bool is_tidied = join_straight_loops(function, context);
    List<Loop> candidates(context.scratch);
    auto find_candidates = [&]() -> const Loops& {
        const Loops& loops = context.flow.loops();
        candidates.clear();
        for (Loop loop : loops.loops.indices())
            if (loops.loops[loop].blocks.count == 1 && is_candidate(function, LoopShape(function, loops, loop)))
                candidates.push(loop);
        return loops;
    };
    find_candidates();
    if (candidates.empty()) return is_tidied;
    add_preheaders(function, context);
    const Loops& loops = find_candidates();
    std::ranges::sort(candidates, {}, [&](Loop loop) { return loops.loops[loop].blocks.start; });
    Vectoriser vectoriser(function, context);
    for (Loop loop : candidates)
        if (LoopShape shape(function, loops, loop); function.successors(shape.entry.block).size() == 1)
            vectoriser.run(shape);
    remove_unreachable_blocks(function, context.flow);
    return true;
}

} // namespace qbecc
