// Jump threading. Where the way into a small block decides the way out, the edge goes to a copy of the block that jumps
// straight there. This turns the boolean phis of `&&` and `||`, and the status codes of inlined calls, into plain
// control flow.
//
// Blocks are taken in reverse postorder, so a copy is in turn threaded through its successor. A loop's header is only
// threaded towards the outside: anything else would give the loop a second entry.
#include <tuple>

#include "analysis/ranges.hpp"
#include "opt/control/duplicator.hpp"
#include "opt/passes.hpp"

namespace qbecc {
namespace {

constexpr uint32_t max_block_size = 7;
constexpr unsigned max_depth = 4; ///< of the expression that a branch tests
/// After this many copies in a row, a join is kept. Long parallel paths would make the repair of SSA form quadratic.
constexpr uint8_t max_streak = 24;
constexpr uint32_t growth_share = 4;  ///< copies may add one part in this many to a function,
constexpr uint32_t free_growth = 100; ///< and this many instructions

class Threading {
public:
    Threading(Function& function, PassContext& context)
        : function_(function), loops_(context.flow.loops()), scratch_(context.scratch),
          guards_(function, context.flow.dominators(), scratch_), duplicator_(function, context), paths_(scratch_),
          entries_(scratch_), streaks_(scratch_, function.block_count()), old_block_count_(function.block_count()),
          budget_(function.value_count() / growth_share + free_growth) {}

    bool run(Flow& flow) {
        for (Block block : loops_.nested_order) {
            uint8_t streak = 0;
            for (Edge edge : function_.predecessors(block)) streak = std::max(streak, streaks_[edge.block]);
            if (is_candidate(function_, block)) {
                uint32_t blocks = function_.block_count();
                if (streak < max_streak) thread(block);
                streak = streak < max_streak ? streak + (function_.block_count() != blocks) : 0;
                streaks_.cover(function_.block_count(), streak);
            }
            streaks_[block] = streak;
        }
        if (duplicator_.finish()) return true;
        return has_folded_ && (remove_unreachable_blocks(function_, flow), true);
    }

    static bool is_candidate(const Function& function, Block block) {
        return function.predecessors(block).size() > 1 && function.successors(block).size() > 1 &&
               size_of_block(function, block, max_block_size) <= max_block_size;
    }

private:
    struct Path {
        uint32_t exit;
        Edge entry;
    };
    /// A value as it is on one way into the block: the earlier value that it equals, if any, and its range.
    struct Known {
        Value name;
        Range range;
    };

    void thread(Block block) {
        block_ = block;
        Loop loop = loops_.innermost[block];
        bool is_header = loop != none<Loop> && loops_.loops[loop].header == block;
        uint32_t size = size_of_block(function_, block, max_block_size);
        paths_.clear();
        for (arrival_ = 0; arrival_ < function_.predecessors(block).size(); ++arrival_) {
            Edge entry = function_.predecessors(block)[arrival_];
            if (entry.block == block) continue;
            guard_ = guards_.on(entry);
            if (std::optional<uint32_t> exit = known_exit()) {
                Block target = function_.successor(block, *exit);
                if (!is_header || (!is_copy(target) && !loops_.contains(loop, target))) paths_.push({*exit, entry});
            } else if (!is_header && size == 0 && arrives_with_comparison(entry)) {
                paths_.push({Duplicator::every_exit, entry});
            }
        }
        std::sort(paths_.begin(), paths_.end(), [](const Path& one, const Path& other) {
            return std::tie(one.exit, one.entry.block, one.entry.position) <
                   std::tie(other.exit, other.entry.block, other.entry.position);
        });
        for (uint32_t next = 0; next < paths_.size();) {
            uint32_t exit = paths_[next].exit;
            entries_.clear();
            do entries_.push(paths_[next++].entry);
            while (next < paths_.size() && paths_[next].exit == exit && exit != Duplicator::every_exit);
            divert(exit, is_header);
        }
    }

    void divert(uint32_t exit, bool is_header) {
        if (entries_.size() == function_.predecessors(block_).size()) {
            if (exit == Duplicator::every_exit) return;
            function_.keep_only_successor(block_, exit);
            has_folded_ = true;
            return;
        }
        if (budget_ < 0) return;
        Guard guard = entries_.size() == 1 && !is_header ? guards_.on(entries_[0]) : guards_.at(block_);
        budget_ += function_.value_count();
        guards_.set(duplicator_.duplicate({&block_, 1}, entries_, exit), guard);
        budget_ -= function_.value_count();
    }

    bool is_copy(Block block) const { return block != none<Block> && raw(block) >= old_block_count_; }

    /// Whether the block tests a boolean that this predecessor has just computed, and could branch on itself.
    bool arrives_with_comparison(Edge entry) const {
        const Inst& jump = function_[function_.terminator(block_)];
        if (jump.op != Op::Branch || function_.block_of(jump.args[0]) != block_) return false;
        if (function_[jump.args[0]].op != Op::Phi) return false;
        Value boolean = function_.operands(jump.args[0])[arrival_];
        return function_[boolean].op == Op::Compare && function_.block_of(boolean) == entry.block;
    }

    std::optional<uint32_t> known_exit() {
        Value jump = function_.terminator(block_);
        Known tested = translate(function_[jump].args[0], 0);
        if (function_[jump].op == Op::Branch) {
            std::optional<bool> is_zero = compare(Condition::Equal, tested, {none<Value>, {0, 0}});
            return is_zero ? std::optional<uint32_t>(*is_zero) : std::nullopt;
        }
        auto table = function_.table_of(jump);
        if (tested.range.low != tested.range.high || static_cast<uint64_t>(tested.range.low) >= table.size())
            return std::nullopt;
        return table[tested.range.low];
    }

    Known translate(Value value, unsigned depth) {
        if (function_.block_of(value) != block_) return earlier(value, depth);
        const Inst& inst = function_[value];
        if (inst.op == Op::Phi) return earlier(function_.operands(value)[arrival_], depth);
        Known unknown{none<Value>, Range::of(inst.type)};
        if (depth == max_depth || !has(inst.op, OpInfo::Pure) || inst.op == Op::Select) return unknown;
        Type operand_type = function_.type_of(inst.args[0]);
        if (!is_integer(operand_type) || !is_integer(inst.type)) return unknown;
        Known left = translate(inst.args[0], depth + 1);
        if (inst.op != Op::Compare && left.range.low != left.range.high) return unknown;
        Known right = info(inst.op).operand_count == 2 ? translate(inst.args[1], depth + 1) : left;
        if (inst.op == Op::Compare) return {none<Value>, range_of_outcome(compare(inst.condition(), left, right))};
        if (right.range.low != right.range.high) return unknown;
        uint64_t mask = mask_of(operand_type);
        int64_t result = as_signed(inst.type, evaluate({inst.op, inst.type, operand_type, inst.detail},
                                                       left.range.low & mask, right.range.low & mask));
        return {none<Value>, {result, result}};
    }

    /// Of a value that exists before the block starts.
    Known earlier(Value value, unsigned depth) {
        if (function_[value].op == Op::Phi && is_copy(function_.block_of(value))) {
            auto operands = function_.operands(value);
            bool is_constant = operands.size() <= max_block_size && function_.is_constant(operands[0]) &&
                               std::equal(operands.begin() + 1, operands.end(), operands.begin());
            if (is_constant) value = operands[0];
        }
        const Inst& inst = function_[value];
        if (inst.op == Op::Constant) return {inst.bits() == 0 ? none<Value> : value, {inst.integer(), inst.integer()}};
        Range range = Range::of(inst.type);
        if (inst.op == Op::SlotAddress) range.low = 1;
        if (inst.op == Op::Load || inst.op == Op::Extend) range = Range::of(inst.width(), inst.type);
        if (inst.op == Op::Compare) {
            range = {0, 1};
            if (depth < max_depth && !is_float(inst.condition()))
                range = range_of_outcome(
                    compare(inst.condition(), earlier(inst.args[0], max_depth), earlier(inst.args[1], max_depth)));
        }
        guards_.for_each_fact(value, guard_, [&](Fact fact) {
            if (fact.right != none<Value> && !function_.is_constant(fact.right)) return;
            int64_t bound = fact.right == none<Value> ? 0 : function_[fact.right].integer();
            if (Range tighter = narrowed(range, fact.condition, {bound, bound}); !tighter.is_empty()) range = tighter;
        });
        return {value, range};
    }

    std::optional<bool> compare(Condition condition, Known left, Known right) const {
        if (std::optional<bool> outcome = decide(condition, left.range, right.range)) return outcome;
        bool is_zero = right.range.low == 0 && right.range.high == 0;
        if (left.name == none<Value> || (right.name == none<Value> && !is_zero)) return std::nullopt;
        if (left.name == right.name) return holds(condition, Type::Long, 0, 0);
        return guards_.outcome(condition, left.name, is_zero ? none<Value> : right.name, guard_);
    }

    static Range range_of_outcome(std::optional<bool> outcome) {
        return {outcome.value_or(false), outcome.value_or(true)};
    }

    Function& function_;
    const Loops& loops_;
    Arena& scratch_;
    Guards guards_;
    Duplicator duplicator_;
    List<Path> paths_;
    List<Edge> entries_;
    Table<Block, uint8_t> streaks_; ///< the most copies on a path to the block, since a join that was kept
    uint32_t old_block_count_;
    int64_t budget_;
    bool has_folded_ = false;
    // The way in that is being examined.
    Block block_{};
    uint32_t arrival_ = 0;
    Guard guard_;
};

} // namespace

bool thread_constants(Function& function, PassContext& context) {
    for (Block block : function.blocks()) {
        if (function.predecessors(block).size() < 2 || function[function.terminator(block)].op != Op::Branch) continue;
        Value tested = function[function.terminator(block)].args[0];
        const Inst& test = function[tested];
        if (test.op == Op::Compare && is_equality(test.condition()) && function.is_constant(test.args[1]))
            tested = test.args[0];
        if (function[tested].op != Op::Phi || function.block_of(tested) != block) continue;
        auto operands = function.operands(tested);
        auto constants =
            std::count_if(operands.begin(), operands.end(), [&](Value one) { return function.is_constant(one); });
        if (constants > 1 && Threading::is_candidate(function, block)) return thread_jumps(function, context);
    }
    return false;
}

bool thread_jumps(Function& function, PassContext& context) {
    for (Block block : function.blocks())
        if (Threading::is_candidate(function, block)) return Threading(function, context).run(context.flow);
    return false;
}

} // namespace qbecc
