// Full unrolling of innermost loops that turn a small, constant number of times. All turns but the last are peeled off
// in front, and the last loses its way back.
//
// It pays where the copies fold to little more than the loop was, and where the counter indexes a slot: with constant
// indices, the slot's elements can live in registers.
#include "ir/evaluate.hpp"
#include "opt/duplicator.hpp"
#include "opt/loop_shape.hpp"
#include "opt/passes.hpp"

namespace qbecc {
namespace {

constexpr uint32_t max_turns = 16;
constexpr uint32_t max_body_size = 120;
constexpr uint32_t max_size = 40;           ///< of the unrolled code,
constexpr uint32_t max_size_nested = 80;    ///< inside another loop,
constexpr uint32_t max_size_for_slot = 320; ///< or where it may free a slot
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

/// What one turn costs once the counter is a constant.
class Estimate {
public:
    Estimate(const Function& function, Arena& scratch) : function_(function), folds_(scratch, function.value_count()) {}

    /// The size that unrolling would leave, or nothing if it does not pay.
    std::optional<uint32_t> judge(const LoopShape& loop, uint32_t turns, bool is_nested) {
        uint32_t size = 0;
        uint32_t seen = 0;
        indexes_slot_ = false;
        for (Block block : loop.blocks()) {
            for (Value value : function_.instructions(block)) {
                Op op = function_[value].op;
                if (++seen > max_body_size || op == Op::Call || op == Op::Allocate || op == Op::Switch) return {};
                if (op == Op::Phi) {
                    std::optional<Counter> counter = loop.counter(value);
                    folds_[value] = counter && is_constant(counter->start) && is_constant(counter->step);
                } else if (!vanishes(value)) {
                    size += op == Op::Branch ? 2 : 1;
                }
            }
        }
        uint32_t limit = indexes_slot_ ? max_size_for_slot : is_nested ? max_size_nested : max_size;
        return turns == 1 || size * turns <= limit ? std::optional(size * turns) : std::nullopt;
    }

private:
    bool is_constant(Value value) const { return function_.is_constant(value) || folds_[value]; }

    bool vanishes(Value value) {
        const Inst& inst = function_[value];
        auto operands = function_.operands(value);
        if (inst.op == Op::Load || inst.op == Op::Store) return false;
        folds_[value] = std::all_of(operands.begin(), operands.end(), [&](Value one) { return is_constant(one); });
        if (folds_[value] || inst.op == Op::Truncate) return true;
        if (inst.op != Op::Add || inst.type != Type::Long || !folds_[operands[1]]) return false;
        if (const Inst& base = function_[operands[0]]; base.op == Op::SlotAddress)
            indexes_slot_ |= function_.slots[base.slot()].size <= max_freed_slot_size;
        return true; // as the offset of an access
    }

    const Function& function_;
    Table<Value, bool> folds_;
    bool indexes_slot_ = false;
};

} // namespace

bool unroll_loops(Function& function, PassContext& context) {
    const Loops& loops = context.flow.loops();
    struct Plan {
        Loop loop;
        uint32_t turns;
    };
    List<Plan> plans(context.scratch);
    std::optional<Estimate> estimate;
    int64_t budget = function.value_count() + free_growth;
    for (Loop candidate : low_loops(loops, context.scratch)) {
        if (!loops.loops[candidate].is_innermost) continue;
        LoopShape loop(function, loops, candidate);
        std::optional<ExitTest> test = loop.exit_test();
        uint32_t turns = test && loop.latch.block == loop.blocks().back() ? count_turns(function, *test) : 0;
        if (turns == 0) continue;
        if (!estimate) estimate.emplace(function, context.scratch);
        std::optional<uint32_t> size = estimate->judge(loop, turns, loops.loops[candidate].depth > 1);
        if (size && (budget -= *size) >= 0) plans.push({candidate, turns});
    }
    if (plans.empty()) return false;

    Duplicator duplicator(function, context);
    List<Edge> entries(context.scratch);
    for (auto [chosen, turns] : plans) {
        LoopShape loop(function, loops, chosen);
        for (uint32_t turn = 1; turn < turns; ++turn) {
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
