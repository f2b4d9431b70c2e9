// Dead instructions and dead stores.
#include <utility>

#include "opt/calls/summary.hpp"
#include "opt/memory/aliases.hpp"
#include "opt/passes.hpp"

namespace qbecc {
namespace {

constexpr unsigned reader_search_limit = 64; ///< instructions after a store that are searched for a reader

/// Users come before definitions in a backward walk, except round a loop, where a phi may revive what looked dead.
class DeadCode {
public:
    DeadCode(Function& function, PassContext& context)
        : function_(function), context_(context), states_(context.scratch, function.value_count()),
          suspects_(context.scratch, 64), revived_(context.scratch) {}

    bool run() {
        const std::vector<Block>& order = context_.flow.order().blocks;
        for (size_t i = order.size(); i-- > 0;)
            for (Value value = function_.terminator(order[i]); value != none<Value>; value = function_.previous(value))
                visit(value);
        bool changed = false;
        for (Value value : suspects_) {
            if (states_[value] == Live) continue;
            function_.remove(value);
            changed = true;
        }
        for (Value address : function_.addresses())
            if (function_[address].op == Op::SlotAddress && states_[address] != Live)
                function_.slots[function_[address].slot()].size = 0;
        return changed;
    }

private:
    enum State : uint8_t { Unseen, Live, Suspect };

    void visit(Value value) {
        const Inst& inst = function_[value];
        unsigned reasons = states_[value] | inst.flags | (info(inst.op).traits & OpInfo::NoResult);
        if (reasons == 0 && !must_stay(value)) {
            states_[value] = Suspect;
            suspects_.push(value);
        } else if (inst.op == Op::Phi) {
            revive_operands(value);
        } else {
            function_.for_each_operand(value, value, [&](Value operand) { states_[operand] = Live; });
        }
    }

    bool must_stay(Value value) const {
        const Inst& inst = function_[value];
        if (inst.op != Op::Call) return inst.has_effect() || inst.op == Op::Parameter;
        return function_.signature_of(value).result.is_aggregate() ||
               function_[function_.next(value)].op == Op::CallResult ||
               effects_of(function_, value, context_).is_required;
    }

    void revive_operands(Value phi) {
        for (revived_.push(phi); !revived_.empty();)
            for (Value operand : function_.operands(revived_.pop()))
                if (std::exchange(states_[operand], Live) == Suspect) revived_.push(operand);
    }

    Function& function_;
    PassContext& context_;
    Table<Value, State> states_;
    List<Value> suspects_;
    List<Value> revived_;
};

/// Whether the straight line after a store overwrites it, or leaves the function, before anything may read it.
bool is_overwritten(const Function& function, const Aliases& aliases, Value store, const Access& access) {
    Value value = function.next(store);
    for (unsigned step = 0; step < reader_search_limit; ++step) {
        const Inst& inst = function[value];
        if (inst.op == Op::Store) {
            Access later = aliases.access_of(value);
            if (later.base == access.base && later.offset <= access.offset &&
                int64_t{access.offset} + access.size <= int64_t{later.offset} + later.size)
                return true;
        } else if (has(inst.op, OpInfo::Reads | OpInfo::Terminator) && aliases.may_read(value, access)) {
            return false;
        }
        if (has(inst.op, OpInfo::Terminator)) return inst.op == Op::Return;
        value = function.next(value);
    }
    return false;
}

} // namespace

bool remove_dead_code(Function& function, PassContext& context) { return DeadCode(function, context).run(); }

bool remove_dead_stores(Function& function, const Aliases& aliases) {
    bool changed = false;
    for (Value value : aliases.frame_accesses()) {
        const Inst& inst = function[value];
        if (inst.op != Op::Store && inst.op != Op::Blit) continue;
        Access access =
            inst.op == Op::Store ? aliases.access_of(value) : aliases.access_at(inst.args[0], 0, inst.number());
        if (!aliases.is_private(access.object)) continue;
        if (function[access.object].op == Op::Parameter && !aliases.is_within_object(access)) continue;
        if (aliases.is_read(access.object) && !is_overwritten(function, aliases, value, access)) continue;
        function.remove(value);
        changed = true;
    }
    return changed;
}

} // namespace qbecc
