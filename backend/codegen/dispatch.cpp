// Threads an interpreter's dispatch. A case that would jump back to the head of its loop, only to fetch the next code
// and jump through the table, gets its own copy of those few instructions. That halves the taken jumps, and gives the
// processor one history for each case. Registers are allocated, so a copy shares the instructions of its original.
#include <algorithm>

#include "codegen/stages.hpp"

namespace qbecc {
namespace {

constexpr uint32_t fewest_cases = 6;
constexpr uint32_t longest_run = 14; ///< in instructions
constexpr uint32_t largest_growth = 2000;
constexpr float least_share = 0.08F; ///< of an average case's frequency

/// The likeliest way from a block, round the head of a loop, to a jump through a table.
struct Run {
    std::array<MachineBlock, 4> blocks{};
    uint32_t count = 0;
    uint32_t size = 0;

    MachineBlock last() const { return blocks[count - 1]; }
};

Run find_run(const MachineFunction& function, MachineBlock block) {
    Run run;
    bool has_turned = false;
    while (run.count < run.blocks.size()) {
        const MachineBlockInfo& info = function.blocks[block];
        run.blocks[run.count++] = block;
        run.size += info.code.count;
        if (run.size > longest_run || info.opens_frame || info.loop == none<MachineLoop>) break;
        if (std::ranges::any_of(function.code_of(block), [](auto& inst) { return inst.has(MachineInst::Calls); }))
            break;
        has_turned |= function.loops[info.loop].header == block;
        if (info.table.count != 0) return has_turned && info.successors.count >= fewest_cases ? run : Run{};
        if (info.successors.count == 0) break;
        block = std::ranges::max(function.successors(block), {}, &MachineEdge::frequency).to;
    }
    return {};
}

void append_copy(MachineFunction& function, MachineBlock from, const Run& run) {
    function.successors(from)[0].to = static_cast<MachineBlock>(function.blocks.size());
    for (uint32_t i = 0; i < run.count; ++i) {
        auto copy = static_cast<MachineBlock>(function.blocks.size());
        MachineBlockInfo info = function.blocks[run.blocks[i]];
        Extent exits = i + 1 == run.count ? Extent{} : info.successors;
        float share = function.blocks[from].frequency / info.frequency;
        info.successors = {static_cast<uint32_t>(function.edges.size()), exits.count};
        info.frequency *= share;
        info.table = {};
        for (uint32_t exit = 0; exit < exits.count; ++exit) {
            MachineEdge edge = function.edges[exits.start + exit];
            MachineBlock to = edge.to == run.blocks[i + 1] ? static_cast<MachineBlock>(raw(copy) + 1) : edge.to;
            function.edges.push_back({copy, to, edge.frequency * share, edge.arguments});
        }
        function.layout.push_back(function.blocks.add(info));
    }
}

} // namespace

void thread_dispatch(MachineFunction& function) {
    if (function.tables.empty() || function.loops.empty()) return;
    const std::vector<MachineBlock> order = std::move(function.layout);
    function.layout.clear();
    uint32_t growth = 0;
    for (size_t i = 0; i < order.size(); ++i) {
        function.layout.push_back(order[i]);
        const MachineBlockInfo& info = function.blocks[order[i]];
        if (info.successors.count != 1 || info.table.count != 0 || info.loop == none<MachineLoop>) continue;
        MachineBlock target = function.successors(order[i])[0].to;
        if (i + 1 < order.size() && order[i + 1] == target) continue;
        Run run = find_run(function, target);
        if (run.count == 0 || growth + run.size > largest_growth) continue;
        const MachineBlockInfo& table = function.blocks[run.last()];
        if (info.frequency * static_cast<float>(table.successors.count) < least_share * table.frequency) continue;
        growth += run.size;
        append_copy(function, order[i], run);
    }
}

} // namespace qbecc
