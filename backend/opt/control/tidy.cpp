// Control-flow clean-up: folds branches that have no choice, bypasses empty blocks and joins straight runs.
//
// On code fresh from a front end or the inliner it also takes short cuts, past blocks that only merge a value and hand
// it on or branch on it. That is how `&&`, `||` and small predicates end. Nothing is copied, so SSA needs no repair.
#include "ir/evaluate.hpp"
#include "opt/passes.hpp"

namespace qbecc {
namespace {

/// Bypassing a block copies its phi operands for each of its predecessors, so a wide one stays if there are phis.
constexpr size_t widest_bypass = 4;
constexpr unsigned longest_test = 3; ///< instructions between a phi and the branch on it

class Tidier {
public:
    Tidier(Function& function, PassContext& context, bool takes_short_cuts)
        : function_(function), context_(context), order_(context.flow.order()), takes_short_cuts_(takes_short_cuts) {}

    bool run() {
        uint32_t shape = function_.shape_version();
        if (takes_short_cuts_) {
            fold_constant_branches();
            join_runs();
        }
        // Last to first, so that each edge moves once however long a chain of empty blocks is.
        for (size_t i = order_.blocks.size(); i-- > 0;)
            if (Block block = order_.blocks[i]; !function_.is_removed(block)) shorten(block);
        if (may_have_stranded_) remove_unreachable_blocks(function_, context_.flow);
        join_runs();
        return shape != function_.shape_version();
    }

private:
    bool leads_back(Block from, Block to) const { return order_.position[to] <= order_.position[from]; }

    bool is_header(Block block) const {
        for (Edge edge : function_.predecessors(block))
            if (leads_back(edge.block, block)) return true;
        return false;
    }

    /// Until its branch is folded, `do ... while (0)` passes for a loop.
    void fold_constant_branches() {
        bool may_have_stranded = false;
        for (Block block : order_.blocks) {
            const Inst& jump = function_[function_.terminator(block)];
            if (jump.op != Op::Branch || !function_.is_constant(jump.args[0])) continue;
            uint32_t taken = function_[jump.args[0]].bits() == 0;
            may_have_stranded |= !leads_back(block, function_.successor(block, 1 - taken));
            function_.keep_only_successor(block, taken);
        }
        if (may_have_stranded) remove_unreachable_blocks(function_, context_.flow);
    }

    void shorten(Block block) {
        Op last = function_[function_.terminator(block)].op;
        Op first = function_[function_.first(block)].op;
        if (last == Op::Branch && has_equal_arms(block)) {
            function_.keep_only_successor(block, 0);
            last = Op::Jump;
            first = function_[function_.first(block)].op;
        }
        if (first == Op::Jump && block != Function::entry) return bypass(block);
        if (first != Op::Phi || !takes_short_cuts_) return;
        if (last == Op::Branch) skip_test(block);
        if (last != Op::Jump || !only_hands_on(block)) return;
        Block target = function_.successor(block, 0);
        bypass(block);
        skip_test(target);
    }

    bool has_equal_arms(Block block) const {
        auto arms = function_.successors(block);
        if (arms[0].block != arms[1].block) return false;
        for (Value phi : function_.phis(arms[0].block))
            if (function_.operands(phi)[arms[0].position] != function_.operands(phi)[arms[1].position]) return false;
        return true;
    }

    /// Sends one of the block's predecessors straight to one of its successors.
    void divert(Block block, uint32_t entry, uint32_t exit) {
        Edge source = function_.predecessors(block)[entry];
        Edge target = function_.successors(block)[exit];
        handed_on_.clear();
        for (Value phi : function_.phis(target.block)) {
            Value operand = function_.resolve(function_.operands(phi)[target.position]);
            bool is_merged = function_.block_of(operand) == block;
            handed_on_.push(is_merged ? function_.operands(operand)[entry] : operand);
            count_use(handed_on_.back(), 1);
        }
        for (Value phi : function_.phis(block)) count_use(function_.operands(phi)[entry], -1);
        uint32_t arrival = function_.redirect_edge(source.block, source.position, target.block);
        const Value* operand = handed_on_.begin();
        for (Value phi : function_.phis(target.block)) function_.operands(phi)[arrival] = *operand++;
    }

    void bypass(Block block) {
        Block target = function_.successor(block, 0);
        auto count = static_cast<uint32_t>(function_.predecessors(block).size());
        if (target == block || (function_[function_.first(target)].op == Op::Phi && count > widest_bypass)) return;
        while (count > 0) divert(block, --count, 0);
        for (Value phi : function_.phis(target))
            count_use(function_.operands(phi)[function_.successors(block)[0].position], -1);
        function_.clear_block(block);
    }

    void count_use(Value value, int change) {
        if (use_counts_.size() != 0) use_counts_[function_.resolve(value)] += change;
    }

    uint32_t use_count(Value value) {
        if (use_counts_.size() == 0) {
            use_counts_ = {context_.scratch, function_.value_count()};
            Value filler = function_.terminator(Function::entry);
            for (Block block : order_.blocks)
                for (Value user : function_.instructions(block))
                    function_.for_each_operand(user, filler,
                                               [&](Value operand) { ++use_counts_[function_.resolve(operand)]; });
        }
        return use_counts_[value];
    }

    /// Whether the block holds only phis, which serve only the phis of the block that it jumps to.
    bool only_hands_on(Block block) {
        Edge exit = function_.successors(block)[0];
        if (function_[function_.previous(function_.terminator(block))].op != Op::Phi) return false;
        if (function_[function_.first(exit.block)].op != Op::Phi) return false;
        // A loop keeps its one way in and its one way back.
        if (function_.predecessors(exit.block).size() > 4 * widest_bypass || is_header(block) || is_header(exit.block))
            return false;
        uint32_t uses = 0;
        for (Value phi : function_.phis(block)) uses += use_count(phi);
        for (Value phi : function_.phis(exit.block))
            uses -= function_.block_of(function_.resolve(function_.operands(phi)[exit.position])) == block;
        return uses == 0;
    }

    /// Whether the block is one phi, and a chain of operations with constants from it to the branch.
    bool only_tests_phi(Block block) {
        Value tested = function_.first(block);
        for (unsigned i = 0; i <= longest_test && is_integer(function_.type_of(tested)); ++i) {
            Value user = function_.next(tested);
            const Inst& inst = function_[user];
            if (inst.op != Op::Branch && (!has(inst.op, OpInfo::Pure) || inst.op == Op::Select)) return false;
            if (info(inst.op).operand_count == 2 && !function_.is_constant(inst.args[1])) return false;
            if (function_.resolve(inst.args[0]) != tested) return false;
            if (inst.op == Op::Branch) break;
            tested = user;
        }
        if (function_.next(tested) != function_.terminator(block) || !is_integer(function_.type_of(tested)) ||
            function_.resolve(function_[function_.terminator(block)].args[0]) != tested)
            return false;
        for (Value value : function_.instructions(block))
            if (function_[value].has_result() && use_count(value) != 1) return false;
        return true;
    }

    uint32_t exit_for(Block block, uint64_t bits) const {
        Value tested = function_.first(block);
        for (Value user = function_.next(tested); user != function_.terminator(block); user = function_.next(user)) {
            const Inst& inst = function_[user];
            uint64_t right = info(inst.op).operand_count == 2 ? function_[inst.args[1]].bits() : 0;
            bits = evaluate({inst.op, inst.type, function_.type_of(tested), inst.detail}, bits, right);
            tested = user;
        }
        return bits == 0;
    }

    /// A predecessor that brings a constant goes where the test would send it.
    void skip_test(Block block) {
        if (!only_tests_phi(block) || is_header(block)) return;
        Value phi = function_.first(block);
        for (auto entry = static_cast<uint32_t>(function_.predecessors(block).size()); entry-- > 0;) {
            const Inst& brought = function_[function_.resolve(function_.operands(phi)[entry])];
            if (brought.op == Op::Constant) divert(block, entry, exit_for(block, brought.bits()));
        }
        if (!function_.predecessors(block).empty()) return;
        // Each successor that gained an edge can still be reached.
        for (Edge exit : function_.successors(block)) may_have_stranded_ |= !is_entered_elsewhere(exit.block, block);
        function_.clear_block(block);
    }

    bool is_entered_elsewhere(Block block, Block except) const {
        Block latest = function_.predecessors(block).back().block;
        return latest != except && !leads_back(latest, block);
    }

    /// Each block absorbs those that follow only it.
    void join_runs() {
        for (Block block : order_.blocks) {
            if (function_.is_removed(block)) continue;
            while (function_[function_.terminator(block)].op == Op::Jump) {
                Block next = function_.successor(block, 0);
                if (next == block || function_.predecessors(next).size() != 1) break;
                absorb(block, next);
            }
        }
    }

    void absorb(Block block, Block next) {
        for (Value phi : function_.phis(next)) function_.replace(phi, function_.operands(phi)[0]);
        function_.remove_edge(block, 0);
        function_.remove(function_.terminator(block));
        for (Value value : function_.instructions(next)) {
            function_.unlink(value);
            function_.append(block, value);
        }
        function_.move_successors(next, block);
    }

    Function& function_;
    PassContext& context_;
    const BlockOrder& order_;
    bool takes_short_cuts_;
    bool may_have_stranded_ = false;
    Table<Value, uint32_t> use_counts_; ///< made on demand; never too low
    List<Value> handed_on_{context_.scratch};
};

} // namespace

bool tidy_blocks(Function& function, PassContext& context) {
    return function.block_count() > 1 && Tidier(function, context, false).run();
}

bool take_short_cuts(Function& function, PassContext& context) {
    return function.block_count() > 1 && Tidier(function, context, true).run();
}

} // namespace qbecc
