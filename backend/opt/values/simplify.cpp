// One walk in dominator preorder that folds instructions, numbers values, forwards memory and resolves known branches.
//
// Operands are simplified before their users, so one visit is enough outside loops. Edges are only ever removed, which
// keeps the dominators from the start of the walk true, if no longer the best.
#include <bit>
#include <utility>

#include "ir/likelihood.hpp"
#include "opt/calls/summary.hpp"
#include "opt/memory/known_memory.hpp"
#include "opt/passes.hpp"
#include "opt/values/branch_facts.hpp"

namespace qbecc {
namespace {

constexpr uint64_t largest_opened_copy = 128;
constexpr uint64_t largest_opened_fill = 64;
constexpr uint64_t largest_opened_test = 16;
constexpr unsigned twin_limit = 8; ///< phis that a phi is compared with
constexpr unsigned phi_round_limit = 3;

/// The pure instructions seen so far, by meaning. One that does not dominate the current block never will again.
class ValueNumbers {
public:
    ValueNumbers(const Function& function, const Dominators& dominators, Arena& scratch)
        : function_(function), dominators_(dominators), scratch_(scratch) {
        allocate(std::bit_ceil(std::max(function.value_count() / 2, 32U)));
    }

    /// The entry for `inst`, which holds `none` unless an equal instruction is available in `block`.
    Value& find(const Inst& inst, Block block) {
        if (2 * count_ >= entries_.size()) grow();
        Value& entry = probe(inst);
        if (entry == none<Value>)
            ++count_;
        else if (Block home = function_.block_of(entry); home == none<Block> || !dominators_.dominates(home, block))
            entry = none<Value>;
        return entry;
    }

private:
    static Inst key_of(Inst inst) {
        if (has(inst.op, OpInfo::Commutative) && inst.args[0] > inst.args[1]) std::swap(inst.args[0], inst.args[1]);
        return inst;
    }
    Value& probe(const Inst& inst) {
        Inst key = key_of(inst);
        uint32_t mask = entries_.size() - 1;
        uint32_t position = hash_of(key) >> 32 & mask;
        while (entries_[position] != none<Value> && key_of(function_[entries_[position]]) != key)
            position = (position + 1) & mask;
        return entries_[position];
    }
    void allocate(uint32_t size) {
        entries_ = List<Value>(scratch_, size);
        entries_.resize(size, none<Value>);
    }
    void grow() {
        List<Value> old = entries_;
        allocate(4 * old.size());
        for (Value value : old)
            if (value != none<Value>) probe(function_[value]) = value;
    }

    const Function& function_;
    const Dominators& dominators_;
    Arena& scratch_;
    List<Value> entries_;
    uint32_t count_ = 0;
};

class Simplifier final : Folder {
public:
    Simplifier(Function& function, PassContext& context, bool opens_calls)
        : Folder(function, context.target), context_(context), opens_calls_(opens_calls),
          dominators_(context.flow.dominators()), aliases_(function, context), memory_(function, aliases_, context),
          facts_(function, dominators_, context.scratch), numbers_(function, dominators_, context.scratch),
          phis_(context.scratch) {}

    bool run() {
        uint32_t shape = function_.shape_version();
        const std::vector<Block>& preorder = dominators_.preorder;
        for (uint32_t i = 0; i < preorder.size();) {
            uint32_t end = i + dominators_.nodes[preorder[i]].subtree_size;
            if (is_entered(preorder[i]) && visit_block(preorder[i++])) continue;
            while (i < end) function_.clear_block(preorder[i++]);
        }
        changed_ |= function_.has_replacements;
        bool is_reshaped = shape != function_.shape_version();
        if (is_reshaped) remove_unreachable_blocks(function_, context_.flow);
        revisit_phis();
        return changed_ || is_reshaped;
    }

private:
    Value place(Inst inst) override {
        if (!has(inst.op, OpInfo::Pure)) return Folder::place(inst);
        Value& known = numbers_.find(inst, block_);
        if (!is_usable(known)) known = function_.insert_before(position_, inst);
        return known;
    }
    /// To compare again is cheaper than to keep a truth value in a register.
    bool is_usable(Value twin) const {
        return twin != none<Value> && (function_[twin].op != Op::Compare || function_.block_of(twin) == block_);
    }
    Range range_here(Value value) override { return facts_.range(value); }
    unsigned low_zeros_here(Value value) override { return facts_.low_zeros(value); }
    std::optional<bool> outcome_here(Condition condition, Value left, Value right) override {
        return facts_.outcome(condition, left, right);
    }

    bool is_entered(Block block) const {
        for (Edge edge : function_.predecessors(block))
            if (!dominators_.dominates(block, edge.block)) return true;
        return block == Function::entry;
    }

    /// Returns whether control reaches the end of the block.
    bool visit_block(Block block) {
        block_ = block;
        body_start_ = none<Value>;
        facts_.enter(block);
        memory_.enter(block);
        for (Value value : function_.instructions(block)) {
            position_ = value;
            function_.resolve_operands(value);
            switch (function_[value].op) {
            case Op::Phi: visit_phi(value); break;
            case Op::Load:
            case Op::Store: visit_access(value); break;
            case Op::Blit: visit_blit(value); break;
            case Op::Call:
                if (!visit_call(value)) return false;
                break;
            case Op::VaStart:
            case Op::VaArg: memory_.record(value); break;
            case Op::Branch: visit_branch(value); break;
            case Op::Switch: visit_switch(value); break;
            case Op::Parameter:
            case Op::CallResult:
            case Op::Allocate:
            case Op::Lanewise:
            case Op::Jump:
            case Op::Return:
            case Op::Halt: break;
            default: visit_computation(value);
            }
        }
        return true;
    }

    void update(Value value, const Inst& inst) {
        changed_ |= function_[value] != inst;
        function_[value] = inst;
    }

    void visit_computation(Value value) {
        Inst inst = function_[value];
        if (inst.op == Op::Compare && inst.args[1] == zero_ && is_equality(inst.condition()))
            inst.args[0] = open_memory_test(inst.args[0]);
        Value known = simplify(inst);
        if (known != none<Value>) return function_.replace(value, known);
        update(value, inst);
        number(value, inst);
    }

    void number(Value value, const Inst& inst) {
        Value& twin = numbers_.find(inst, block_);
        if (!is_usable(twin)) twin = value;
        if (twin != value) function_.replace(value, twin);
    }

    // Phis.

    /// The one value that a phi merges, apart from itself and undefined ones; `none` if there are several.
    Value only_operand(Value phi, bool& meets_undefined) {
        Value only = none<Value>;
        for (Value operand : function_.operands(phi)) {
            if (operand == phi || operand == only) continue;
            if (function_[operand].op == Op::Undefined)
                meets_undefined = true;
            else if (std::exchange(only, operand) != none<Value>)
                return none<Value>;
        }
        return only == none<Value> ? function_.undefined(function_.type_of(phi)) : only;
    }

    Value twin_of(Value phi) const {
        auto operands = function_.operands(phi);
        Value other = function_.previous(phi);
        for (unsigned i = 0; i < twin_limit && other != none<Value>; ++i, other = function_.previous(other))
            if (std::equal(operands.begin(), operands.end(), function_.operands(other).begin())) return other;
        return none<Value>;
    }

    void visit_phi(Value phi) {
        bool meets_undefined = false;
        Value known = only_operand(phi, meets_undefined);
        if (Block home = known == none<Value> ? none<Block> : function_.block_of(known); home != none<Block>) {
            // A cycle that has lost its last entry must not collapse into an instruction that uses itself.
            bool is_earlier = dominators_.nodes[home].position < dominators_.nodes[block_].position;
            if (!is_earlier || (meets_undefined && !dominators_.dominates(home, block_))) known = none<Value>;
        }
        if (known == none<Value>) known = twin_of(phi);
        if (Origin origin = aliases_.origin_of(phi);
            known == none<Value> && origin.is_exact() && function_[origin.object].op == Op::SlotAddress) {
            if (body_start_ == none<Value>) body_start_ = function_.first_after_phis(block_);
            position_ = body_start_;
            known = make(Op::Add, origin.object, origin.offset);
        }
        if (known != none<Value>)
            function_.replace(phi, known);
        else
            phis_.push(phi);
    }

    /// The walk has resolved every operand but those that arrive along back edges.
    void revisit_phis() {
        function_.has_replacements = false;
        bool found = true;
        for (unsigned round = 0; found && round < phi_round_limit; ++round) {
            found = false;
            for (uint32_t i = phis_.size(); i-- > 0;) {
                Value phi = phis_[i];
                if (function_[phi].op != Op::Phi) continue;
                function_.resolve_operands(phi);
                bool meets_undefined = false;
                Value known = only_operand(phi, meets_undefined);
                if (known == none<Value> || meets_undefined) continue;
                function_.replace(phi, known);
                changed_ = found = true;
            }
        }
    }

    // Memory.

    void visit_access(Value value) {
        Inst inst = function_[value];
        if (inst.type == Type::Vector) return memory_.record(value);
        simplify(inst);
        if (inst.flags != 0 && aliases_.is_private(aliases_.origin_of(inst.args[0]).object)) inst.flags = 0;
        update(value, inst);
        if (inst.op == Op::Store) return memory_.record(value);
        if (is_integer(inst.type) && aliases_.is_unchanging(aliases_.origin_of(inst.args[0]).object))
            return number(value, inst);
        Value known = memory_.forward(value, *this);
        if (known != none<Value>) function_.replace(value, known);
    }

    Value add_access(Value position, Inst inst) {
        Value access = position_ = function_.insert_before(position, inst);
        visit_access(access);
        return function_.resolve(access);
    }

    void visit_blit(Value blit) {
        Inst inst = function_[blit];
        uint32_t size = inst.number();
        if (size > 8 || (size != 0 && !std::has_single_bit(size))) return memory_.record(blit);
        if (size != 0) {
            Type type = size == 8 ? Type::Long : Type::Word;
            Value loaded = add_access(blit, Inst::load(type, width_for(size, type), inst.args[1]));
            add_access(blit, Inst::store(type, width_for(size, type), inst.args[0], loaded));
        }
        function_.remove(blit);
        changed_ = true;
    }

    /// Returns whether the block goes on.
    bool visit_call(Value call) {
        if (opens_calls_ && open_library_call(call)) return true;
        Effects effects = effects_of(function_, call, context_);
        if (effects.writes || function_.signature_of(call).result.is_aggregate()) memory_.record(call);
        Value end = function_.terminator(block_);
        if (effects.may_return || !opens_calls_ || function_[end].op == Op::Halt) return true;
        if (function_[call].flags != 0) return true;
        cut_after(call);
        return false;
    }

    /// What follows the call can be used only in blocks that this one dominates, and those go too.
    void cut_after(Value call) {
        while (!function_.successors(block_).empty()) function_.remove_edge(block_, 0);
        while (function_.next(call) != none<Value>) function_.remove(function_.next(call));
        function_.append(block_, Inst::make(Op::Halt, Type::None), function_.location_of(call));
        changed_ = true;
    }

    /// Turns a short `memcpy`, `memmove` or `memset` of constant length into plain accesses.
    bool open_library_call(Value call) {
        auto operands = function_.operands(call);
        if (operands.size() != 4 || !function_.is_constant(operands[3])) return false;
        std::string_view name = external_callee(function_, call, context_.module);
        if (!name.starts_with("mem") || !effects_of(function_, call, context_).returns_first_argument) return false;
        Value destination = operands[1];
        Value source = operands[2];
        uint64_t size = function_[operands[3]].bits();
        if (name == "memset") {
            if (size > largest_opened_fill || !function_.is_constant(source)) return false;
            fill(call, destination, function_[source].bits() & UINT8_MAX, size);
        } else {
            if (name == "memcpy" ? size > largest_opened_copy : size > 8 || !std::has_single_bit(size)) return false;
            visit_blit(Folder::place(Inst::numbered(Op::Blit, Type::None, size, destination, source)));
        }
        if (function_[call].has_result())
            function_.replace(call, destination);
        else
            function_.remove(call);
        return changed_ = true;
    }

    /// For a short `memcmp` of which only equality is asked: whether the bytes differ. Any other word is returned as
    /// is.
    Value open_memory_test(Value call) {
        if (function_[call].op != Op::Call || !opens_calls_ || function_.operands(call).size() != 4) return call;
        const Inst length = function_[function_.operands(call)[3]];
        if (length.op != Op::Constant || length.bits() == 0 || length.bits() > largest_opened_test) return call;
        if (external_callee(function_, call, context_.module) != "memcmp" ||
            effects_of(function_, call, context_).writes)
            return call;
        auto size = static_cast<uint32_t>(length.bits());
        uint32_t step = std::bit_floor(std::min(size, 8U));
        Type type = step == 8 ? Type::Long : Type::Word;
        auto difference_at = [&](uint32_t offset) {
            std::array sides{function_.operands(call)[1], function_.operands(call)[2]};
            for (Value& side : sides)
                side = function_.insert_before(
                    call, Inst::load(type, width_for(step, type), side, static_cast<int32_t>(offset)));
            return make(Op::Xor, sides[0], sides[1]);
        };
        Value difference = difference_at(0);
        if (step != size) difference = make(Op::Or, difference, difference_at(size - step));
        return compare(Condition::NotEqual, difference, function_.constant(type, 0));
    }

    void fill(Value position, Value destination, uint64_t byte, uint32_t size) {
        for (uint32_t done = 0; done < size;) {
            uint32_t step = std::bit_floor(std::min(size - done, 8U));
            Type type = step == 8 ? Type::Long : Type::Word;
            Value pattern = function_.constant(type, byte * (UINT64_MAX / UINT8_MAX) & low_mask(8 * step));
            add_access(position,
                       Inst::store(type, width_for(step, type), destination, pattern, static_cast<int32_t>(done)));
            done += step;
        }
    }

    // Control.

    void visit_branch(Value branch) {
        Inst inst = function_[branch];
        Value& subject = inst.args[0];
        subject = for_zero_test(open_memory_test(subject));
        Inst test = function_[subject];
        if (test.op == Op::Compare && test.args[1] == zero_ && is_equality(test.condition())) {
            // A test of a phi is made directly, where jump threading can see it.
            bool is_inverted = test.condition() == Condition::Equal;
            if (!is_inverted || (function_[test.args[0]].op == Op::Phi && hint_of(inst) == BranchHint::None)) {
                if (is_inverted) function_.swap_successors(block_, 0, 1);
                subject = test.args[0];
                test = function_[subject];
            }
        }
        update(branch, inst);
        std::optional<bool> is_taken;
        if (test.op == Op::Compare) is_taken = facts_.outcome(test.condition(), test.args[0], test.args[1]);
        if (!is_taken) is_taken = facts_.outcome(Condition::NotEqual, subject, zero_);
        if (!is_taken && test.op != Op::Compare) is_taken = decide(Condition::NotEqual, facts_.range(subject), {0, 0});
        if (is_taken) function_.keep_only_successor(block_, *is_taken ? 0 : 1);
    }

    void visit_switch(Value jump) {
        const Inst& index = function_[function_[jump].args[0]];
        auto table = function_.table_of(jump);
        if (index.op == Op::Constant && index.bits() < table.size())
            function_.keep_only_successor(block_, table[index.bits()]);
    }

    PassContext& context_;
    bool opens_calls_;
    const Dominators& dominators_;
    Aliases aliases_;
    KnownMemory memory_;
    BranchFacts facts_;
    ValueNumbers numbers_;
    List<Value> phis_; ///< those that the walk has kept
    Value zero_ = function_.constant(Type::Word, 0);
    Block block_{};
    Value body_start_{}; ///< of the block, once a phi has needed it
    bool changed_ = false;
};

} // namespace

bool simplify(Function& function, PassContext& context) { return Simplifier(function, context, true).run(); }

bool simplify_around_calls(Function& function, PassContext& context) {
    return Simplifier(function, context, false).run();
}

} // namespace qbecc
