// Front ends copy a structure one unit of its alignment at a time. A run of such pairs of a load and a store becomes
// one blit, which moves the widest units that the machine has, if its two ends cannot overlap.
#include "opt/memory/aliases.hpp"
#include "opt/passes.hpp"

namespace qbecc {
namespace {

constexpr uint32_t fewest_pairs = 4;

/// `count` pairs, each one unit further on than the last.
struct Run {
    Value first_load;
    uint32_t count;
};

bool is_pair(const Function& function, Value value) {
    const Inst& load = function[value];
    if (load.op != Op::Load) return false;
    const Inst& store = function[function.next(value)];
    return store.op == Op::Store && store.args[1] == value && store.access_size() == load.access_size() &&
           (load.flags | store.flags) == 0;
}

bool follows(const Inst& earlier, const Inst& later) {
    return later.args[0] == earlier.args[0] && later.access_size() == earlier.access_size() &&
           later.offset() == int64_t{earlier.offset()} + earlier.access_size();
}

void find_runs(const Function& function, Block block, List<Run>& runs) {
    for (Value value = function.first(block); value != none<Value>; value = function.next(value)) {
        if (!is_pair(function, value)) continue;
        Run run{value, 1};
        for (;; ++run.count) {
            Value store = function.next(value);
            Value load = function.next(store);
            if (!is_pair(function, load) || !follows(function[value], function[load]) ||
                !follows(function[store], function[function.next(load)]))
                break;
            value = load;
        }
        if (run.count >= fewest_pairs) runs.push(run);
    }
}

} // namespace

// The loads stay for any other users that they have: the blit does not change what they read.
bool join_copies(Function& function, PassContext& context) {
    List<Run> runs(context.scratch);
    for (Block block : function.blocks()) find_runs(function, block, runs);
    if (runs.empty()) return false;
    Aliases aliases(function, context);
    bool changed = false;
    for (const Run& run : runs) {
        Value first = run.first_load;
        uint32_t count = run.count;
        const Inst load = function[first];
        const Inst store = function[function.next(first)];
        uint32_t size = count * load.access_size();
        if (aliases.may_overlap(aliases.access_at(load.args[0], load.offset(), size),
                                aliases.access_at(store.args[0], store.offset(), size)))
            continue;
        auto address_of = [&](const Inst& access) {
            if (access.offset() == 0) return access.args[0];
            Value distance = function.constant(Type::Long, access.offset());
            return function.insert_before(first, Inst::make(Op::Add, Type::Long, access.args[0], distance));
        };
        Value destination = address_of(store);
        function.insert_before(first, Inst::numbered(Op::Blit, Type::None, size, destination, address_of(load)));
        for (Value value = first; count-- > 0; value = function.next(value)) function.remove(function.next(value));
        changed = true;
    }
    return changed;
}

} // namespace qbecc
