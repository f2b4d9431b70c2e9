// Turns an `alloc` of constant size outside the first block into a slot, which promotion can then take.
//
// Each run of an `Allocate` gives fresh memory, but nobody can tell if it runs at most once, or if the address from one
// run is gone by the next: it does not escape and reaches no phi.
#include "opt/memory/aliases.hpp"
#include "opt/passes.hpp"

namespace qbecc {
namespace {

constexpr uint64_t largest_allocation = 128; ///< a slot takes its room on every path
constexpr uint64_t escaping_budget = 64;     ///< for all those that are sure to stay in memory
constexpr uint32_t allocation_alignment = 16;

} // namespace

bool fix_allocations(Function& function, PassContext& context) {
    List<Value> candidates(context.scratch);
    for (Value value : Indices<Value>{function.value_count()}) {
        if (function[value].op != Op::Allocate) continue;
        const Inst& size = function[function[value].args[0]];
        if (size.op == Op::Constant && size.bits() <= largest_allocation) candidates.push(value);
    }
    if (candidates.empty() || function.calls_returning_twice) return false;

    Aliases aliases(function, context);
    const Loops& loops = context.flow.loops();
    Table<Value, bool> reaches_phi(context.scratch, function.value_count());
    for (Block block : function.blocks())
        for (Value phi : function.phis(block))
            if (Origin origin = aliases.origin_of(phi); origin.has_object()) reaches_phi[origin.object] = true;

    uint64_t budget = escaping_budget;
    for (Value value : candidates) {
        auto size = static_cast<uint32_t>(function[function[value].args[0]].bits());
        bool runs_once = loops.is_reducible && loops.depth(function.block_of(value)) == 0;
        if (aliases.is_private(value) ? !runs_once && reaches_phi[value] : !runs_once || size > budget) continue;
        if (!aliases.is_private(value)) budget -= size;
        Slot slot = function.slots.add({size, allocation_alignment, function.location_of(value)});
        function.replace(value, function.slot_address(slot));
    }
    return function.has_replacements;
}

} // namespace qbecc
