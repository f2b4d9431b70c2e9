// If-conversion. A branch round a few cheap instructions becomes selects, which cannot be mispredicted but make both
// arms run and wait for the condition. Branches that look predictable therefore stay.
//
// Blocks are taken in postorder, and a join that is left with one predecessor is absorbed, so nested choices collapse
// from the inside out while they fit the budget.
#include <utility>

#include "opt/loops/loop_shape.hpp"
#include "opt/passes.hpp"
#include "opt/values/folder.hpp"

namespace qbecc {
namespace {

constexpr uint32_t max_cost = 6; ///< in instructions: both arms and the selects
constexpr uint32_t too_costly = 100;
constexpr uint32_t max_phis = 32;
constexpr uint32_t max_look_back = 12; ///< for an access that shows a load to be safe
constexpr uint32_t max_absorbed = 8;
constexpr unsigned max_index_depth = 7;

class IfConversion {
public:
    IfConversion(Function& function, PassContext& context) : function_(function), context_(context) {}

    bool convert(Block head) {
        Value jump = function_.terminator(head);
        if (function_[jump].op != Op::Branch) return false;
        std::array arms{arm_of(head, 0), arm_of(head, 1)};
        Block join = arms[0].arrival.block;
        if (join != arms[1].arrival.block || join == head) return false;
        uint32_t work = cost_of(arms[0], jump) + cost_of(arms[1], jump);
        bool is_descent = work > max_cost && chooses_field(head, arms);
        if (is_descent) work = 2;
        if (work > max_cost) return false;
        uint32_t cost = work + cost_of_selects(arms);
        if (cost > max_cost || (cost > 1 && looks_predictable(function_[jump].args[0], head))) return false;

        if (keeps_record(function_[jump].args[0], head, arms) || steers_dispatch(arms)) return false;

        Folder build(function_, context_.target, jump);
        if (is_descent) merge_loads(build, function_[jump].args[0], arms);
        for (const Arm& arm : arms) {
            if (arm.block == none<Block>) continue;
            for (Value value : function_.instructions(arm.block)) {
                if (function_[value].op == Op::Jump) break;
                function_.unlink(value);
                function_.insert_before(jump, value);
            }
        }
        for (Value phi : function_.phis(join)) {
            Value chosen = build.select(function_[jump].args[0], operand(phi, arms[0]), operand(phi, arms[1]));
            for (const Arm& arm : arms) function_.operands(phi)[arm.arrival.position] = chosen;
        }
        function_.keep_only_successor(head, 0);
        if (arms[1].block != none<Block>) function_.clear_block(arms[1].block);
        if (arms[0].block != none<Block>) absorb_successor(head);
        if (function_.predecessors(join).size() != 1) return true;
        for (Value phi : function_.phis(join)) function_.replace(phi, function_.operands(phi)[0]);
        if (is_short(join)) absorb_successor(head);
        return true;
    }

private:
    struct Arm {
        Block block; ///< `none` if the edge leads straight to the join
        Edge arrival;
    };

    Arm arm_of(Block head, uint32_t position) const {
        Edge edge = function_.successors(head)[position];
        bool is_own = function_.predecessors(edge.block).size() == 1 &&
                      function_[function_.terminator(edge.block)].op == Op::Jump;
        return is_own ? Arm{edge.block, function_.successors(edge.block)[0]} : Arm{none<Block>, edge};
    }

    Value operand(Value phi, const Arm& arm) {
        return function_.resolve(function_.operands(phi)[arm.arrival.position]);
    }

    /// A machine that builds a select from masks needs half as much between constants, or with zero on one side.
    uint32_t cost_of_select(Value one, Value other) const {
        if (is_float(function_.type_of(one))) return context_.target.float_select_cost;
        auto is_zero = [&](Value value) { return function_.is_constant(value) && function_[value].bits() == 0; };
        bool is_simple = is_zero(one) || is_zero(other) || (function_.is_constant(one) && function_.is_constant(other));
        uint32_t cost = context_.target.integer_select_cost;
        return is_simple ? std::max(1U, cost / 2) : cost;
    }

    uint32_t cost_of(const Arm& arm, Value branch) {
        uint32_t cost = 0;
        if (arm.block == none<Block>) return cost;
        for (Value value : function_.instructions(arm.block)) {
            const Inst& inst = function_[value];
            if (cost > max_cost || inst.op == Op::Jump) break;
            if (inst.op == Op::Load)
                cost += is_safe_load(value, branch) ? 2 : too_costly;
            else if (inst.op == Op::Select)
                cost += cost_of_select(inst.args[1], inst.args[2]);
            else if (!has(inst.op, OpInfo::Pure) || inst.op == Op::SquareRoot || inst.op == Op::FloatToUnsigned ||
                     inst.op == Op::UnsignedToFloat)
                cost += too_costly;
            else
                cost += inst.op == Op::Multiply || inst.op > Op::Absolute ? 2 : inst.op != Op::Truncate;
        }
        return cost;
    }

    uint32_t cost_of_selects(const std::array<Arm, 2>& arms) {
        uint32_t cost = 0;
        uint32_t seen = 0;
        for (Value phi : function_.phis(arms[0].arrival.block)) {
            if (++seen > max_phis) return too_costly;
            Value one = operand(phi, arms[0]);
            if (Value other = operand(phi, arms[1]); one != other) cost += cost_of_select(one, other);
        }
        return cost;
    }

    /// Whether the bytes lie in a slot, or the head has just touched them.
    bool is_safe_load(Value value, Value branch) const {
        const Inst& load = function_[value];
        if (load.flags != 0) return false;
        if (const Inst& base = function_[load.args[0]]; base.op == Op::SlotAddress)
            return load.offset() >= 0 && load.offset() + load.access_size() <= function_.slots[base.slot()].size;
        Value earlier = function_.previous(branch);
        for (uint32_t step = 0; step < max_look_back && earlier != none<Value>; ++step) {
            const Inst& inst = function_[earlier];
            if (inst.op == Op::Call) break;
            if ((inst.op == Op::Load || inst.op == Op::Store) && inst.args[0] == load.args[0] &&
                inst.offset() == load.offset() && inst.access_size() >= load.access_size())
                return true;
            earlier = function_.previous(earlier);
        }
        return false;
    }

    /// The load that is all of an arm, or `none`.
    Value only_load(const Arm& arm) const {
        if (arm.block == none<Block>) return none<Value>;
        Value last = function_.previous(function_.terminator(arm.block));
        if (last == none<Value> || function_.previous(last) != none<Value>) return none<Value>;
        return function_[last].op == Op::Load && function_[last].flags == 0 ? last : none<Value>;
    }

    /// `node = key < node->key ? node->left : node->right`, in a loop that goes from node to node.
    bool chooses_field(Block head, const std::array<Arm, 2>& arms) const {
        std::array loads{only_load(arms[0]), only_load(arms[1])};
        if (loads[0] == none<Value> || loads[1] == none<Value>) return false;
        Inst moved = function_[loads[0]];
        moved.set_offset(function_[loads[1]].offset());
        Block home = function_.block_of(moved.args[0]);
        Loop innermost = loops_.innermost[head];
        return moved == function_[loads[1]] && innermost != none<Loop> && home != none<Block> &&
               loops_.contains(innermost, home);
    }

    /// Neither load is safe without its branch, but one load at the chosen offset is.
    void merge_loads(Folder& build, Value condition, const std::array<Arm, 2>& arms) {
        std::array loads{only_load(arms[0]), only_load(arms[1])};
        auto offset = [&](Value load) { return function_.constant(Type::Long, int64_t{function_[load].offset()}); };
        Inst first = function_[loads[0]];
        Value if_nonzero = offset(loads[0]);
        Value chosen = build.select(condition, if_nonzero, offset(loads[1]));
        Value address = build.make(Op::Add, function_.resolve(first.args[0]), chosen);
        Value merged = build.make(Inst::load(first.type, first.width(), address));
        for (Value load : loads) function_.replace(load, merged);
    }

    /// A test that its loop does not change goes one way throughout, and one for a counter's value does all but once.
    bool looks_predictable(Value condition, Block head) const {
        Loop innermost = loops_.innermost[head];
        if (innermost == none<Loop>) return false;
        auto is_inside = [&](Value value) {
            return function_.block_of(value) != none<Block> && loops_.contains(innermost, function_.block_of(value));
        };
        const Inst& test = function_[condition];
        if (test.op != Op::Compare) return !is_inside(condition);
        if (is_inside(test.args[0]) && is_inside(test.args[1])) return false;
        if (!is_inside(test.args[0]) && !is_inside(test.args[1])) return false; // it may be hoisted whole
        Block header = loops_.loops[innermost].header;
        if (!is_equality(test.condition()) || function_.predecessors(header).size() != 2) return false;
        int64_t offset = 0;
        return LoopShape(function_, loops_, innermost)
            .counter_near(test.args[!is_inside(test.args[0])], offset)
            .has_value();
    }

    /// `if (a[i] < a[best]) best = i` is seldom true, and a select would make each turn wait for the last one's load.
    bool keeps_record(Value condition, Block head, const std::array<Arm, 2>& arms) {
        Loop innermost = loops_.innermost[head];
        if (innermost == none<Loop> || function_.predecessors(loops_.loops[innermost].header).size() != 2) return false;
        LoopShape loop(function_, loops_, innermost);
        for (Value phi : function_.phis(arms[0].arrival.block)) {
            for (unsigned kept : {0, 1}) {
                Value best = operand(phi, arms[kept]);
                int64_t offset = 0;
                if (function_.block_of(best) == loop.header && function_[best].op == Op::Phi && !loop.counter(best) &&
                    loop.counter_near(operand(phi, arms[1 - kept]), offset) && loads_through(condition, best))
                    return true;
            }
        }
        return false;
    }

    bool loads_through(Value value, Value index, unsigned depth = 0, bool is_address = false) const {
        if (value == index) return is_address;
        Op op = function_[value].op;
        if (depth == max_index_depth || (op != Op::Load && !has(op, OpInfo::Pure))) return false;
        auto operands = function_.operands(value);
        return std::any_of(operands.begin(), operands.end(), [&](Value operand) {
            return loads_through(operand, index, depth + 1, is_address || op == Op::Load);
        });
    }

    /// An interpreter's conditional jump stays a branch. A select would leave its table jump to guess, and to learn
    /// late.
    bool steers_dispatch(const std::array<Arm, 2>& arms) {
        Block join = arms[0].arrival.block;
        if (loops_.innermost[join] == none<Loop>) return false;
        if (!is_instruction_pointer_) find_instruction_pointers();
        for (Value phi : function_.phis(join))
            if ((*is_instruction_pointer_)[phi] && operand(phi, arms[0]) != operand(phi, arms[1])) return true;
        return false;
    }

    /// Marks the values that say where the index of a table jump is loaded from.
    void find_instruction_pointers() {
        auto& is_marked = is_instruction_pointer_.emplace(context_.scratch, function_.value_count());
        List<Value> pending(context_.scratch);
        for (Block block : loops_.nested_order) {
            if (function_.is_removed(block) || function_[function_.terminator(block)].op != Op::Switch) continue;
            Value index = function_[function_.terminator(block)].args[0];
            for (unsigned depth = 0; depth < max_index_depth && function_.block_of(index) != none<Block> &&
                                     has(function_[index].op, OpInfo::Pure);
                 ++depth)
                index = function_[index].args[0];
            if (function_[index].op == Op::Load) pending.push(function_[index].args[0]);
        }
        while (!pending.empty()) {
            Value value = pending.pop();
            Op op = function_[value].op;
            if (std::exchange(is_marked[value], true) || (op != Op::Phi && !has(op, OpInfo::Pure))) continue;
            for (Value source : function_.operands(value)) pending.push(source);
        }
    }

    bool is_short(Block block) const {
        Value value = function_.first_after_phis(block);
        for (uint32_t step = 0; step < max_absorbed && value != none<Value>; ++step) value = function_.next(value);
        return value == none<Value> && function_[function_.terminator(block)].op == Op::Jump;
    }

    void absorb_successor(Block head) {
        Block next = function_.successor(head, 0);
        for (Value phi : function_.phis(next)) function_.replace(phi, function_.operands(phi)[0]);
        function_.remove(function_.terminator(head));
        function_.remove_edge(head, 0);
        for (Value value : function_.instructions(next)) {
            function_.unlink(value);
            function_.append(head, value);
        }
        function_.move_successors(next, head);
    }

    Function& function_;
    PassContext& context_;
    const Loops& loops_ = context_.flow.loops();
    std::optional<Table<Value, bool>> is_instruction_pointer_;
};

} // namespace

bool convert_ifs(Function& function, PassContext& context) {
    if (function.block_count() < 2) return false;
    IfConversion conversion(function, context);
    const std::vector<Block>& order = context.flow.order().blocks;
    bool changed = false;
    for (size_t i = order.size(); i-- > 0;)
        if (!function.is_removed(order[i])) changed |= conversion.convert(order[i]);
    return changed;
}

} // namespace qbecc
