// The stack frame: where slots lie in it, and which blocks run with it.
#include <algorithm>
#include <utility>

#include "codegen/stages.hpp"
#include "support/bits.hpp"

namespace qbecc {
namespace {

constexpr uint64_t largest_frame = uint64_t{1} << 30;
/// Each place that opens the frame has its own copy of the prologue.
constexpr unsigned most_prologues = 2;

/// The address that an allocated instruction makes or reads.
const Address& address_in(const MachineInst& inst, const MachineFunction& function) {
    return inst.opcode == Common::Remake ? function.recipe_of(inst.inputs[0]).address : inst.address;
}

bool needs_frame(const MachineInst& inst, const MachineFunction& function) {
    if (inst.has(MachineInst::Calls | MachineInst::MovesStack) ||
        address_in(inst, function).kind == Address::Kind::Slot)
        return true;
    return std::ranges::any_of(
        std::array{inst.result, inst.inputs[0], inst.inputs[1], inst.inputs[2]}, [&](Register name) {
            return is_virtual(name) ? !function.has_recipe(name) : contains(function.frame.saved, name);
        });
}

} // namespace

// Small slots go first, where offsets are short.
void lay_out_frame(MachineFunction& function, const Pool<Slot, SlotInfo>& slots, Arena& scratch) {
    Frame& frame = function.frame;
    List<Slot> used(scratch);
    for (const MachineInst& inst : function.code) {
        const Address& address = address_in(inst, function);
        if (address.kind != Address::Kind::Slot || frame.objects[address.slot()].area != FrameObject::Area::Unused)
            continue;
        frame.objects[address.slot()].area = FrameObject::Area::Local;
        used.push(address.slot());
    }
    std::ranges::sort(used, {}, [&](Slot slot) { return std::pair(slots[slot].size, slot); });
    uint64_t size = frame.locals_size;
    for (Slot slot : used) {
        size = align_up(size, slots[slot].alignment);
        frame.objects[slot].offset = static_cast<int64_t>(size);
        size += slots[slot].size;
        if (size > largest_frame)
            throw InputError{slots[slot].location, "the stack frame is larger than the limit of 1 GiB"};
    }
    frame.locals_size = static_cast<uint32_t>(align_up(size, 8));
}

// The frame stays open until the function returns, and a block is entered either always with it or always without.
// So having it spreads to a block's successors, and from one predecessor of a block to the others.
void delay_prologue(MachineFunction& function, const Machine& machine, Arena& scratch) {
    auto block_needs_frame = [&](MachineBlock block) {
        return std::ranges::any_of(function.code_of(block), [&](auto& inst) { return needs_frame(inst, function); });
    };
    constexpr MachineBlock entry{};
    if (function.calls_returning_twice || function.frame.moves_stack || block_needs_frame(entry)) return;

    struct Facts {
        uint32_t first_edge = UINT32_MAX; ///< of those that arrive here
        uint32_t framed_successors = 0;
        bool has_frame = false;
        bool inherits_frame = false;
    };
    Table<MachineBlock, Facts> facts(scratch, function.blocks.size());
    List<uint32_t> next_edge(scratch, static_cast<uint32_t>(function.edges.size()));
    for (const MachineEdge& edge : function.edges)
        next_edge.push(std::exchange(facts[edge.to].first_edge, next_edge.size()));
    auto for_each_predecessor = [&](MachineBlock block, auto visit) {
        for (uint32_t edge = facts[block].first_edge; edge != UINT32_MAX; edge = next_edge[edge])
            visit(function.edges[edge].from);
    };

    List<MachineBlock> pending(scratch);
    auto give_frame = [&](MachineBlock block) {
        if (!std::exchange(facts[block].has_frame, true)) pending.push(block);
    };
    for (MachineBlock block : function.blocks.indices())
        if (block_needs_frame(block)) give_frame(block);
    while (!pending.empty()) {
        MachineBlock block = pending.pop();
        for (const MachineEdge& edge : function.successors(block)) {
            give_frame(edge.to);
            if (!std::exchange(facts[edge.to].inherits_frame, true)) for_each_predecessor(edge.to, give_frame);
        }
        // One prologue does for a block whose every way on would have one.
        for_each_predecessor(block, [&](MachineBlock source) {
            if (++facts[source].framed_successors == function.successors(source).size()) give_frame(source);
        });
    }

    auto opens = [](const Facts& block) { return block.has_frame && !block.inherits_frame; };
    if (std::count_if(facts.begin(), facts.end(), opens) > (machine.frames_one_run ? 1 : most_prologues)) return;
    for (MachineBlock block : function.blocks.indices()) {
        function.blocks[block].has_frame = facts[block].has_frame;
        function.blocks[block].opens_frame = opens(facts[block]);
    }
}

void gather_framed_blocks(MachineFunction& function) {
    if (function.blocks[MachineBlock{}].opens_frame) return;
    std::ranges::stable_sort(function.layout, {}, [&](MachineBlock block) {
        return function.blocks[block].opens_frame ? 1 : function.blocks[block].has_frame ? 2 : 0;
    });
}

} // namespace qbecc
