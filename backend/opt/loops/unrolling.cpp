// Full unrolling of innermost loops that turn a small, constant number of times. All turns but the last are peeled off
// in front, and the last loses its way back.
//
// It pays where the copies fold to little more than the loop was, and where the counter indexes a slot: with constant
// indices, the slot's elements can live in registers.
#include "ir/evaluate.hpp"
#include "opt/control/duplicator.hpp"
#include "opt/loops/loop_shape.hpp"
#include "opt/memory/aliases.hpp"
#include "opt/passes.hpp"

namespace qbecc {
namespace {

constexpr uint32_t max_turns = 16;
constexpr uint32_t max_body_size = 120;
constexpr uint32_t max_size = 40;           ///< of the unrolled code,
constexpr uint32_t max_size_nested = 64;    ///< inside another loop,
constexpr uint32_t max_size_for_slot = 160; ///< or where it may free a slot
constexpr uint32_t max_freed_slot_size = 128;
constexpr uint32_t free_growth = 1000; ///< a function may grow by this many instructions, and by its own size

/// How often the body runs, or zero if that is unknown or too often.
uint32_t count_turns(const Function& function, const ExitTest& test) {
    const Counter& counter = test.counter;
    if (!function.is_constant(counter.start) || !function.is_constant(counter.step)) return 0;
    if (test.bound != none<Value> && !function.is_constant(test.bound)) return 0;
    Type type = function.type_of(counter.phi);
    uint64_t bound = test.bound == none<Value> ? 0 : function[test.bound].bits();
    uint64_t tested = function[counter.start].bits() + test.offset;
    for (uint32_t turns = 1; turns <= max_turns; ++turns, tested += function[counter.step].bits())
        if (!holds(test.condition, type, tested & mask_of(type), bound)) return turns;
    return 0;
}

struct Plan {
    Loop loop;
    uint32_t turns;
    uint32_t size = 0;           ///< of the unrolled code
    Value indexed = none<Value>; ///< a small slot that the counter indexes
};

/// What is left of loops once their counters are constants.
class Estimate {
public:
    Estimate(const Function& function, PassContext& context)
        : function_(function), context_(context), facts_(context.scratch, function.value_count()) {}

    /// Fills in the plan, and returns whether the loop could be unrolled.
    bool measure(const LoopShape& loop, Plan& plan) {
        uint32_t seen = 0;
        for (Block block : loop.blocks()) {
            for (Value value : function_.instructions(block)) {
                Op op = function_[value].op;
                if (++seen > max_body_size || op == Op::Call || op == Op::Allocate || op == Op::Switch) return false;
                if (op == Op::Phi) {
                    std::optional<Counter> counter = loop.counter(value);
                    facts_[value].folds = counter && is_constant(counter->start) && is_constant(counter->step);
                } else if (!vanishes(value, plan)) {
                    plan.size += plan.turns * (op == Op::Branch                                  ? 2
                                               : op >= Op::Divide && op <= Op::RemainderUnsigned ? 4
                                                                                                 : 1);
                }
            }
        }
        return true;
    }

    /// Whether the slot could live in registers if all the measured loops were unrolled.
    bool frees(Value slot) {
        if (!aliases_) {
            aliases_.emplace(function_, context_);
            for (Value access : aliases_->frame_accesses()) {
                if (function_[access].op != Op::Load && function_[access].op != Op::Store) continue;
                Value address = function_[access].args[0];
                Origin origin = aliases_->origin_of(address);
                facts_[origin.object].stays_in_memory |= !origin.is_exact() && !facts_[address].becomes_offset;
            }
        }
        return aliases_->is_only_accessed(slot) && !facts_[slot].stays_in_memory;
    }

private:
    struct Facts {
        bool folds = false;
        bool becomes_offset = false;
        bool stays_in_memory = false;
    };

    bool is_constant(Value value) const { return function_.is_constant(value) || facts_[value].folds; }

    bool vanishes(Value value, Plan& plan) {
        const Inst& inst = function_[value];
        auto operands = function_.operands(value);
        if (inst.op == Op::Load || inst.op == Op::Store) return false;
        Facts& facts = facts_[value];
        facts.folds = std::all_of(operands.begin(), operands.end(), [&](Value one) { return is_constant(one); });
        if (facts.folds || inst.op == Op::Truncate) return true;
        facts.becomes_offset = inst.op == Op::Add && inst.type == Type::Long && facts_[operands[1]].folds;
        if (!facts.becomes_offset) return false;
        const Inst& base = function_[operands[0]];
        if (base.op == Op::SlotAddress && function_.slots[base.slot()].size <= max_freed_slot_size)
            plan.indexed = operands[0];
        return true;
    }

    const Function& function_;
    PassContext& context_;
    Table<Value, Facts> facts_;
    std::optional<Aliases> aliases_;
};

List<Plan> choose_loops(const Function& function, PassContext& context) {
    const Loops& loops = context.flow.loops();
    List<Plan> plans(context.scratch);
    std::optional<Estimate> estimate;
    for (Loop candidate : low_loops(loops, context.scratch)) {
        if (!loops.loops[candidate].is_innermost) continue;
        LoopShape loop(function, loops, candidate);
        std::optional<ExitTest> test = loop.exit_test();
        Plan plan{candidate, test && loop.latch.block == loop.blocks().back() ? count_turns(function, *test) : 0};
        if (plan.turns == 0) continue;
        if (!estimate) estimate.emplace(function, context);
        if (estimate->measure(loop, plan)) plans.push(plan);
    }
    int64_t budget = function.value_count() + free_growth;
    auto is_refused = [&](const Plan& plan) {
        bool pays = plan.turns == 1 || plan.size <= (loops.loops[plan.loop].depth > 1 ? max_size_nested : max_size) ||
                    (plan.indexed != none<Value> && plan.size <= max_size_for_slot && estimate->frees(plan.indexed));
        return !pays || (budget -= plan.size) < 0;
    };
    plans.resize(std::remove_if(plans.begin(), plans.end(), is_refused) - plans.begin());
    return plans;
}

} // namespace

bool unroll_loops(Function& function, PassContext& context) {
    const Loops& loops = context.flow.loops();
    List<Plan> plans = choose_loops(function, context);
    if (plans.empty()) return false;

    Duplicator duplicator(function, context);
    List<Edge> entries(context.scratch);
    for (const Plan& plan : plans) {
        LoopShape loop(function, loops, plan.loop);
        for (uint32_t turn = 1; turn < plan.turns; ++turn) {
            entries.clear();
            for (Edge edge : function.predecessors(loop.header))
                if (!loop.contains(edge.block)) entries.push(edge);
            duplicator.duplicate(loop.blocks(), entries, loop.latch.position);
        }
        function.keep_only_successor(loop.latch.block, 1 - loop.latch.position);
    }
    duplicator.finish();
    return true;
}

} // namespace qbecc
