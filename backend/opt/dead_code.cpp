// Dead instructions and dead stores.
#include <utility>

#include "opt/aliases.hpp"
#include "opt/passes.hpp"
#include "opt/summary.hpp"

namespace qbecc {
namespace {

constexpr unsigned reader_search_limit = 64; ///< instructions after a store that are searched for a reader

bool is_root(const Function& function, Value value, const PassContext& context) {
    const Inst& inst = function[value];
    if (inst.op != Op::Call) return inst.has_effect() || inst.op == Op::Parameter;
    return inst.flags != 0 || function.signature_of(value).result.is_aggregate() ||
           function[function.next(value)].op == Op::CallResult || effects_of(function, value, context).is_required;
}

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

bool remove_dead_code(Function& function, PassContext& context) {
    Indices<Value> values{function.value_count()};
    Table<Value, bool> is_live(context.scratch, function.value_count());
    List<Value> pending(context.scratch, function.value_count());
    // One sweep downwards finds nearly all; an operand above the sweep is followed at once.
    for (uint32_t sweep = values.count; sweep-- > 0;) {
        auto value = static_cast<Value>(sweep);
        if (function.block_of(value) == none<Block> || !(is_live[value] || is_root(function, value, context))) continue;
        is_live[value] = true;
        for (pending.push(value); !pending.empty();)
            for (Value operand : function.operands(pending.pop()))
                if (!std::exchange(is_live[operand], true) && raw(operand) > sweep) pending.push(operand);
    }
    bool changed = false;
    for (Value value : values) {
        if (is_live[value]) continue;
        if (function.block_of(value) != none<Block>) {
            function.remove(value);
            changed = true;
        } else if (function[value].op == Op::SlotAddress) {
            function.slots[function[value].slot()].size = 0;
        }
    }
    return changed;
}

bool remove_dead_stores(Function& function, PassContext& context) {
    if (std::all_of(function.slots.begin(), function.slots.end(), [](const SlotInfo& slot) { return slot.size == 0; }))
        return false;
    Aliases aliases(function, context);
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
