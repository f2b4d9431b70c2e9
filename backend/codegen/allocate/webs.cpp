#include "codegen/allocate/webs.hpp"

#include <algorithm>

namespace qbecc {
namespace {

/// Segments that may be compared or moved, for each instruction.
constexpr int64_t work_allowed = 200;

class Coalescer {
public:
    Coalescer(const MachineFunction& function, Webs webs, Arena& scratch)
        : function_(function), webs_(webs), scratch_(scratch),
          budget_(work_allowed * static_cast<int64_t>(function.code.size() + function.phi_registers.size())) {}

    void join_phis() {
        List<const MachineEdge*> edges(scratch_);
        for (const MachineEdge& edge : function_.edges)
            if (!function_.phis(edge.to).empty()) edges.push(&edge);
        std::sort(edges.begin(), edges.end(), [](const MachineEdge* left, const MachineEdge* right) {
            return left->frequency != right->frequency ? left->frequency > right->frequency : left < right;
        });
        for (const MachineEdge* edge : edges) {
            const Register* phi = function_.phis(edge->to).data();
            for (Register argument : function_.arguments(*edge)) {
                if (!join(*phi, argument))
                    for (Register end : {*phi, argument}) webs_[webs_[end].name].weight += cost_at(edge->frequency);
                ++phi;
            }
        }
    }

    void join_tied_operands() {
        for (const MachineInst& inst : function_.code) {
            if (!inst.has(MachineInst::Tied) || !is_virtual(inst.inputs[0])) continue;
            bool has_choice = inst.has(MachineInst::Commutative) && is_virtual(inst.inputs[1]);
            if (has_choice && webs_[inst.inputs[1]].name == webs_[inst.result].name) continue;
            if (!join(inst.result, inst.inputs[0]) && has_choice) join(inst.result, inst.inputs[1]);
        }
    }

private:
    bool overlap(const Web& small, const Web& large) {
        Segment* next = large.first_segment;
        Segment* end = next + large.segment_count;
        for (const Segment& segment : small.segments()) {
            --budget_;
            next = std::partition_point(next, end, [&](const Segment& other) { return other.end <= segment.start; });
            if (next == end) return false;
            if (next->start < segment.end) return true;
        }
        return false;
    }

    bool join(Register one, Register other) {
        Web* large = &webs_[webs_[one].name];
        Web* small = &webs_[webs_[other].name];
        if (large == small) return true;
        if (large->segment_count < small->segment_count) std::swap(large, small);
        if (small->segment_count == 0 || budget_ < 0 || overlap(*small, *large)) return false;

        uint32_t total = large->segment_count + small->segment_count;
        if (total > large->capacity) {
            large->capacity = 2 * total;
            auto* moved = scratch_.allocate<Segment>(large->capacity);
            std::copy_n(large->first_segment, large->segment_count, moved);
            large->first_segment = moved;
        }
        Segment* kept = large->first_segment + large->segment_count;
        Segment* filled = large->first_segment + total;
        for (uint32_t i = small->segment_count; i-- > 0;) {
            const Segment& added = small->first_segment[i];
            for (; kept != large->first_segment && kept[-1].start > added.start; --budget_) *--filled = *--kept;
            *--filled = added;
            webs_[added.value].name = large->name;
        }
        large->segment_count = total;
        large->weight += small->weight;
        if (large->hint == no_register) large->hint = small->hint;
        small->segment_count = 0;
        return true;
    }

    const MachineFunction& function_;
    Webs webs_;
    Arena& scratch_;
    int64_t budget_;
};

} // namespace

Webs build_webs(const MachineFunction& function, const Liveness& liveness, bool coalesce, Arena& scratch) {
    Webs webs(scratch, 0);
    webs.reserve(function.registers.size());
    for (Register value : function.registers.indices()) {
        const Lifetime& lifetime = liveness.lifetimes[value];
        webs.add(
            {liveness.segments_of(value).data(), lifetime.segments.count, 0, lifetime.weight, lifetime.hint, value});
    }
    if (coalesce) {
        Coalescer coalescer(function, webs, scratch);
        coalescer.join_phis();
        coalescer.join_tied_operands();
    }
    return webs;
}

} // namespace qbecc
