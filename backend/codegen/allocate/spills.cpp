// After the walk: where each spilled value is stored, and which bytes of the frame each web gets.
#include <algorithm>
#include <utility>

#include "codegen/allocate/walker.hpp"

namespace qbecc {

bool Walker::is_stored_at_definition(Register value) const {
    constexpr float margin = 1.01F;
    float once = cost_at(function_.blocks[liveness_.lifetimes[value].defined_in].frequency);
    return tracked_[value].store_cost > margin * once;
}

// Webs whose lives do not overlap share their bytes. A phi's place is written on its edges, so its life includes them.
void Walker::assign_spill_offsets(Table<Register, bool> is_spilled) {
    Table<Register, Segment> hulls(scratch_, function_.registers.size(), {0, UINT32_MAX, no_register});
    List<Register> by_start(scratch_);
    for (Register web : function_.registers.indices()) {
        if (!is_spilled[web] || function_.has_recipe(web)) continue;
        by_start.push(web);
        if (!webs_.covers(web) || function_.calls_returning_twice) continue;
        hulls[web] = {webs_[web].segments().front().start, webs_[web].segments().back().end, web};
    }
    for (const MachineEdge& edge : function_.edges) {
        MachineBlock target = edge.to;
        if (function_.blocks[edge.from].code.count == 0) continue;
        if (function_.blocks[target].code.count == 0) target = function_.successors(target)[0].to;
        for (Register phi : function_.phis(target)) {
            Segment& hull = hulls[web_of(phi)];
            hull.start = std::min(hull.start, end_of(function_.blocks[edge.from]) - 1);
            hull.end = std::max(hull.end, end_of(function_.blocks[edge.from]));
        }
    }
    List<Register> by_end(scratch_, by_start.size());
    for (Register web : by_start) by_end.push(web);
    std::ranges::sort(by_start, {}, [&](Register web) { return std::pair(hulls[web].start, web); });
    std::ranges::sort(by_end, {}, [&](Register web) { return std::pair(hulls[web].end, web); });

    Frame& frame = function_.frame;
    function_.spill_offsets.assign(function_.registers.size(), 0);
    List<uint32_t> vacant(scratch_);
    const Register* next_to_end = by_end.begin();
    for (Register web : by_start) {
        while (hulls[*next_to_end].end <= hulls[web].start) vacant.push(function_.spill_offsets[*next_to_end++]);
        unsigned size = function_.spill_size(web);
        function_.spill_offsets[web] =
            vacant.empty() || size > 8 ? std::exchange(frame.locals_size, frame.locals_size + size) : vacant.pop();
    }
}

void Walker::finish_code() {
    function_.frame.locals_size = function_.frame.outgoing_size;
    Table<Register, bool> is_spilled(scratch_, function_.registers.size());
    bool has_spills = false;
    for (const MachineInst& inst : output_) {
        if (inst.opcode == Common::Remake) continue;
        for (Register operand : {inst.result, inst.inputs[0], inst.inputs[1]})
            if (is_virtual(operand)) has_spills = is_spilled[operand] = true;
    }
    if (has_spills) assign_spill_offsets(is_spilled);

    List<Register> early(scratch_);
    for (Register value : stored_values_)
        if (is_stored_at_definition(value)) early.push(value);
    if (early.empty()) {
        for (MachineBlock block : function_.blocks.indices()) function_.blocks[block].code = states_[block].output;
        return function_.code.swap(output_);
    }
    std::ranges::sort(early, {},
                      [&](Register value) { return std::pair(liveness_.lifetimes[value].definition, value); });

    std::vector<MachineInst>& code = function_.code;
    code.clear();
    const Register* next = early.begin();
    for (MachineBlock block : function_.blocks.indices()) {
        auto start = static_cast<uint32_t>(code.size());
        Extent written = states_[block].output;
        for (uint32_t index = written.start;; ++index) {
            auto is_due = [&](Register value) {
                return liveness_.lifetimes[value].defined_in == block && tracked_[value].defined_at == index;
            };
            for (; next != early.end() && is_due(*next); ++next) {
                Location where = code.empty() ? function_.location : code.back().location;
                code.push_back(move_instruction(web_of(*next), tracked_[*next].defined_into, false, where));
            }
            if (index == written.start + written.count) break;
            const MachineInst& inst = output_[index];
            bool is_tentative = inst.opcode == Common::Move && inst.immediate != 0;
            if (!is_tentative || !is_stored_at_definition(static_cast<Register>(inst.immediate))) code.push_back(inst);
        }
        function_.blocks[block].code = {start, static_cast<uint32_t>(code.size()) - start};
    }
}

} // namespace qbecc
