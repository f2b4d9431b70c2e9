// Webs choose in order of density: uses run for each instruction run while they are live. That puts temporaries first,
// packed into few registers, then the variables of hot loops, and last whatever merely waits through a loop.
//
// A web takes a register that is free for all its life. Failing that it takes one whose conflicts, such as a call on a
// cold path, cost less than living in memory. Failing that too, it tries again within each loop that uses it. Constants
// and addresses try only that last way, which is how they are hoisted.
#include "codegen/allocate/plan.hpp"

#include <algorithm>
#include <utility>

namespace qbecc {

Occupancy::Occupancy(Arena& scratch, Position size) {
    for (; size != 0; size >>= fan_bits) {
        levels_[level_count_] = scratch.allocate<RegisterSet>(size + 1);
        std::fill_n(levels_[level_count_++], size + 1, 0);
    }
}

RegisterSet Occupancy::during(Position start, Position end) const {
    constexpr Position fan = 1 << fan_bits;
    RegisterSet taken = 0;
    const RegisterSet* const* level = levels_.data();
    for (; end - start >= 2 * fan; ++level, start >>= fan_bits, end >>= fan_bits) {
        while (start % fan != 0) taken |= (*level)[start++];
        while (end % fan != 0) taken |= (*level)[--end];
    }
    while (start < end) taken |= (*level)[start++];
    return taken;
}

void Occupancy::take(RegisterSet registers, Position start, Position end) {
    Position last = end - 1;
    for (unsigned level = 0; level < level_count_; ++level, start >>= fan_bits, last >>= fan_bits)
        for (Position position = start; position <= last; ++position) levels_[level][position] |= registers;
}

namespace {

// Costs, in instructions.
constexpr float conflict_cost = 1.5F; ///< a reload, and often a store
constexpr float saving_cost = 1.1F;   ///< the first use of a callee-saved register
constexpr float memory_cost = 0.6F;   ///< for each use: a value without a home is still cached
constexpr float recipe_discount = 0.6F;
/// A register that is taken somewhere in a long stretch is taken to conflict once in this many positions.
constexpr float conflict_span = 128;
/// Steps allowed for each instruction, in pricing conflicts and splitting.
constexpr int64_t work_allowed = 100;

class Planner {
public:
    Planner(const MachineFunction& function, const Liveness& liveness, const Webs& webs, RegisterFile& file, Plan& plan,
            Arena& scratch)
        : function_(function), liveness_(liveness), webs_(webs), file_(file), plan_(plan), scratch_(scratch),
          wishes_(scratch, static_cast<Position>(2 * function.code.size())),
          requests_(scratch, function.registers.size()), piece_(scratch), retries_(scratch), headers_(scratch),
          used_loops_(scratch), loop_weights_(scratch, function.loops.size()),
          visited_(scratch, function.registers.size()),
          budget_(work_allowed * static_cast<int64_t>(function.code.size())) {}

    void run() {
        survey();
        for (Register name : function_.registers.indices()) {
            if (function_.has_recipe(name)) split({name, none<MachineLoop>, 0}, requests_);
            if (webs_[name].segment_count == 0) continue;
            requests_.push({name, none<MachineLoop>, webs_[name].weight});
            wish(webs_[name]);
        }
        for (uint64_t key : by_density()) {
            retries_.push(requests_[static_cast<uint32_t>(key)]);
            while (!retries_.empty())
                if (Request request = retries_.pop(); !place(request)) split(request, retries_);
        }
        for (MachineLoop loop : function_.loops.indices())
            if (MachineLoop parent = function_.loops[loop].parent; parent != none<MachineLoop>)
                plan_.loops[parent].contested |= plan_.loops[loop].contested;
    }

private:
    /// A web, or the part of it within a loop.
    struct Request {
        Register web;
        MachineLoop loop;
        float weight;
    };
    /// Running totals, up to an instruction.
    struct Mark {
        double time;
        uint32_t calls;
        MachineBlock block;
    };

    void contest(MachineBlock block, RegisterSet registers) {
        if (MachineLoop loop = function_.blocks[block].loop; loop != none<MachineLoop>)
            plan_.loops[loop].contested |= registers;
    }

    void survey() {
        marks_ = scratch_.allocate<Mark>(function_.code.size() + 1);
        Mark mark{};
        Mark* next = marks_;
        for (MachineBlock block : function_.blocks.indices()) {
            const MachineBlockInfo& info = function_.blocks[block];
            if (info.loop != none<MachineLoop> && function_.loops[info.loop].header == block) headers_.push(info.loop);
            mark.block = block;
            for (const MachineInst& inst : function_.code_of(block)) {
                *next++ = mark;
                mark.time += cost_at(info.frequency);
                mark.calls += inst.has(MachineInst::Calls) ? 1 : 0;
                if (MachineFunction::is_constrained(inst)) contest(block, function_.clobbers(inst));
            }
        }
        *next = mark;
    }

    std::span<const Segment> segments_of(const Request& request) {
        std::span<const Segment> all = webs_[request.web].segments();
        if (request.loop == none<MachineLoop>) return all;
        Position start = start_of(function_, request.loop);
        Position end = end_of(function_, request.loop);
        piece_.clear();
        if (all.empty()) piece_.push({start, end, request.web});
        auto next = std::partition_point(all.begin(), all.end(), [&](const Segment& s) { return s.end <= start; });
        for (; next != all.end() && next->start < end; ++next)
            piece_.push({std::max(next->start, start), std::min(next->end, end), next->value});
        return piece_;
    }

    /// The numbers of the requests, each in the low half of its key.
    List<uint64_t> by_density() {
        List<uint64_t> keys(scratch_, requests_.size());
        for (const Request& request : requests_) {
            double time = 0;
            for (const Segment& segment : segments_of(request))
                time += marks_[(segment.end + 1) / 2].time - marks_[segment.start / 2].time;
            // Webs of about the same density go in the order of the code, which packs them tightly.
            constexpr unsigned ignored_bits = 20;
            uint32_t rarity = std::bit_cast<uint32_t>(static_cast<float>(time) / request.weight) >> ignored_bits;
            keys.push(uint64_t{rarity} << 32 | keys.size());
        }
        std::sort(keys.begin(), keys.end());
        return keys;
    }

    template <class Visit> void for_each_block_part(const Segment& segment, Visit visit) {
        for (Position start = segment.start; start < segment.end; --budget_) {
            MachineBlock block = marks_[start / 2].block;
            Position end = std::min(segment.end, end_of(function_.blocks[block]));
            if (!visit(block, start, end)) return;
            start = end;
        }
    }

    /// The candidate whose conflicts cost least, if that is under the limit.
    Register cheapest(std::span<const Segment> segments, RegisterSet candidates, float limit) {
        std::array<float, physical_count> costs;
        for (Register physical : Members{candidates}) costs[raw(physical)] = 0;
        for (const Segment& segment : segments) {
            for_each_block_part(segment, [&](MachineBlock block, Position start, Position end) {
                RegisterSet conflicts = plan_.occupancy.during(start, end) & candidates;
                float spans = 1 + static_cast<float>(end - start) / conflict_span;
                float once = conflict_cost * cost_at(function_.blocks[block].frequency);
                auto calls = static_cast<float>(std::max(1U, marks_[end / 2].calls - marks_[start / 2].calls));
                for (Register physical : Members{conflicts}) {
                    costs[raw(physical)] +=
                        contains(file_.callee_saved, physical) ? once * spans : once * std::max(calls, spans);
                    if (costs[raw(physical)] >= limit) candidates &= ~set_of(physical);
                }
                return candidates != 0;
            });
            if (candidates == 0 || budget_ < 0) return no_register;
        }
        Register best = file_.best(candidates);
        for (Register physical : Members{candidates})
            if (costs[raw(physical)] < costs[raw(best)]) best = physical;
        return best;
    }

    /// Notes that a web would save a move in its hinted register, if no clobber rules that out.
    void wish(const Web& web) {
        if (web.hint == no_register || budget_ < 0) return;
        for (const Segment& segment : web.segments())
            if (contains(plan_.occupancy.during(segment.start, segment.end), web.hint)) return;
        for (const Segment& segment : web.segments()) {
            wishes_.take(set_of(web.hint), segment.start, segment.end);
            budget_ -= (segment.end - segment.start) / 16;
        }
    }

    Register least_wanted(std::span<const Segment> segments, RegisterSet free) const {
        RegisterSet unwanted = free;
        for (const Segment& segment : segments) unwanted &= ~wishes_.during(segment.start, segment.end);
        return file_.best(unwanted != 0 ? unwanted : free);
    }

    bool place(const Request& request) {
        std::span<const Segment> segments = segments_of(request);
        RegisterSet kind = function_.kind_of(request.web) & file_.allocatable;
        RegisterSet free = kind;
        for (const Segment& segment : segments)
            if (free &= ~plan_.occupancy.during(segment.start, segment.end); free == 0) break;

        Register home = webs_[request.web].hint;
        if ((free & file_.paid_for) != 0) {
            if (!contains(free, home)) home = least_wanted(segments, free & file_.paid_for);
        } else {
            float limit = memory_cost * request.weight;
            bool may_save = free != 0 && saving_cost < limit;
            home =
                budget_ < 0 ? no_register : cheapest(segments, kind & file_.paid_for, may_save ? saving_cost : limit);
            if (home != no_register)
                note_conflicts(segments, home);
            else if (may_save)
                home = file_.best(free);
            else
                return false;
        }
        settle(request, segments, home);
        return true;
    }

    void note_conflicts(std::span<const Segment> segments, Register home) {
        for (const Segment& segment : segments) {
            budget_ -= (segment.end - segment.start) / 16;
            if (function_.loops.empty()) continue;
            for_each_block_part(segment, [&](MachineBlock block, Position start, Position end) {
                contest(block, plan_.occupancy.during(start, end) & set_of(home));
                return true;
            });
        }
    }

    void settle(const Request& request, std::span<const Segment> segments, Register home) {
        file_.paid_for |= set_of(home);
        auto add_note = [&](Plan::Note& first, Register name, Register where) {
            first = plan_.notes.add({name, where, first});
        };
        if (request.loop == none<MachineLoop>)
            plan_.homes[request.web] = home;
        else
            add_note(plan_.loops[request.loop].first_guest, request.web, home);
        for (const Segment& segment : segments) {
            plan_.occupancy.take(set_of(home), segment.start, segment.end);
            const Mark& first = marks_[segment.start / 2];
            if (first.block == marks_[(segment.end - 1) / 2].block &&
                segment.start != start_of(function_.blocks[first.block]))
                continue;
            const MachineLoop* loop = std::partition_point(headers_.begin(), headers_.end(), [&](MachineLoop header) {
                return start_of(function_, header) < segment.start;
            });
            for (; loop != headers_.end() && start_of(function_, *loop) < segment.end; ++loop)
                add_note(plan_.loops[*loop].first_arrival, segment.value, no_register);
        }
    }

    /// The loop around a block that is directly inside `outer`, or the innermost one.
    MachineLoop loop_for(MachineBlock block, MachineLoop outer, bool innermost) {
        MachineLoop loop = function_.blocks[block].loop;
        if (innermost || loop == outer) return loop == outer ? none<MachineLoop> : loop;
        for (; loop != none<MachineLoop> && function_.loops[loop].parent != outer && budget_ > 0; --budget_)
            loop = function_.loops[loop].parent;
        return budget_ > 0 ? loop : none<MachineLoop>;
    }

    void weigh_uses(Register value, MachineLoop outer, bool has_recipe) {
        for (UseIndex at = liveness_.lifetimes[value].first_use; at != none<UseIndex>; at = liveness_.uses[at].next) {
            const Use& use = liveness_.uses[at];
            MachineLoop loop = use.is_by_phi ? none<MachineLoop> : loop_for(use.block, outer, has_recipe);
            --budget_;
            if (loop == none<MachineLoop>) continue;
            if (loop_weights_[loop] == 0) used_loops_.push(loop);
            loop_weights_[loop] += cost_at(function_.blocks[use.block].frequency);
        }
    }

    /// Adds a request for each of the next loops inward that uses the web often enough.
    void split(Request request, List<Request>& into) {
        bool has_recipe = function_.has_recipe(request.web);
        if (function_.loops.empty() || budget_ < 0 || (has_recipe && request.loop != none<MachineLoop>)) return;
        ++visit_;
        if (has_recipe) weigh_uses(request.web, request.loop, true);
        for (const Segment& segment : has_recipe ? std::span<const Segment>{} : segments_of(request))
            if (std::exchange(visited_[segment.value], visit_) != visit_)
                weigh_uses(segment.value, request.loop, false);
        while (!used_loops_.empty()) {
            MachineLoop loop = used_loops_.pop();
            float weight = std::exchange(loop_weights_[loop], 0.0F);
            constexpr float rarest_use = 0.15F; // of the loop's turns
            if (weight > rarest_use * cost_at(function_.blocks[function_.loops[loop].header].frequency))
                into.push({request.web, loop, has_recipe ? recipe_discount * weight : weight});
        }
    }

    const MachineFunction& function_;
    const Liveness& liveness_;
    const Webs& webs_;
    RegisterFile& file_;
    Plan& plan_;
    Arena& scratch_;
    Mark* marks_ = nullptr;
    Occupancy wishes_;
    List<Request> requests_;
    List<Segment> piece_;
    List<Request> retries_;
    List<MachineLoop> headers_; ///< the loops, in the order of their headers
    List<MachineLoop> used_loops_;
    Table<MachineLoop, float> loop_weights_;
    Table<Register, uint32_t> visited_;
    uint32_t visit_ = 0;
    int64_t budget_;
};

} // namespace

Plan make_plan(const MachineFunction& function, const Liveness& liveness, const Webs& webs, RegisterFile& file,
               bool is_wanted, Arena& scratch) {
    Plan plan{{scratch, function.registers.size(), no_register},
              {scratch, function.loops.size()},
              {scratch, 0},
              {scratch, static_cast<Position>(2 * function.code.size())}};
    for (Position index = 0; index < function.code.size(); ++index)
        if (RegisterSet clobbers = function.clobbers(function.code[index]); clobbers != 0)
            plan.occupancy.take(clobbers, 2 * index + 1, 2 * index + 2);
    if (is_wanted) Planner(function, liveness, webs, file, plan, scratch).run();
    return plan;
}

} // namespace qbecc
