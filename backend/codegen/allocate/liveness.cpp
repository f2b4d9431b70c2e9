// Most values live within one block, and a single backward walk settles them. The others, the travellers, get a bit
// each in a data-flow problem, and their segments are read off from where their bits change between blocks.
#include "codegen/allocate/liveness.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace qbecc {
namespace {

/// The budgets of the exact method, for each instruction.
constexpr uint64_t words_allowed = 24;
constexpr uint64_t segments_allowed = 12;
constexpr unsigned most_rounds = 12;

class Analysis {
public:
    Analysis(const MachineFunction& function, Arena& scratch)
        : function_(function), scratch_(scratch), travellers_(scratch), found_(scratch) {
        auto most_uses = 3 * function.code.size() + function.fixed_operands.size() + function.phi_registers.size();
        result_.lifetimes = {scratch, function.registers.size()};
        result_.uses = {scratch, 0};
        result_.uses.reserve(static_cast<uint32_t>(most_uses));
        result_.segments = List<Segment>(scratch, 2 * function.registers.size());
    }

    Liveness run() {
        for (uint32_t block = function_.blocks.size(); block-- > 0;) survey(static_cast<MachineBlock>(block));
        std::reverse(travellers_.begin(), travellers_.end());
        if (travellers_.empty()) return result_;
        if (solve() && trace_segments())
            group_segments();
        else
            cover_whole_lives();
        return result_;
    }

private:
    Lifetime& life(Register value) { return result_.lifetimes[value]; }

    void use(Register value, Position end, MachineBlock block, float cost) {
        Lifetime& lifetime = life(value);
        lifetime.first_use = result_.uses.add({end, lifetime.first_use, block, cost == 0});
        lifetime.last_use = std::max(lifetime.last_use, end);
        lifetime.weight += cost;
    }

    void give_segment(Register value, Position end) {
        life(value).segments = {result_.segments.size(), 1};
        result_.segments.push({life(value).definition, end, value});
    }

    // A definition dominates its uses, so the backward walk has seen them all.
    void define(Register value, Position position, MachineBlock block, float cost) {
        Lifetime& lifetime = life(value);
        lifetime.definition = position;
        lifetime.defined_in = block;
        lifetime.weight += cost;
        if (lifetime.last_use > end_of(function_.blocks[block]))
            travellers_.push(value);
        else
            give_segment(value, std::max(lifetime.last_use, position + 1));
    }

    void survey(MachineBlock block) {
        const MachineBlockInfo& info = function_.blocks[block];
        float cost = cost_at(info.frequency);
        for (const MachineEdge& edge : function_.successors(block))
            for (Register argument : function_.arguments(edge)) use(argument, end_of(info), block, 0);
        for (uint32_t index = info.code.start + info.code.count; index-- > info.code.start;) {
            const MachineInst& inst = function_.code[index];
            Position before = 2 * index;
            if (is_virtual(inst.result)) {
                bool is_early = inst.has(MachineInst::EarlyResult | MachineInst::Tied);
                define(inst.result, before + (is_early ? 1 : 2), block, cost);
            }
            for (unsigned i = inst.inputs.size(); i-- > 0;)
                if (is_virtual(inst.inputs[i])) use(inst.inputs[i], before + (inst.reads_late(i) ? 2 : 1), block, cost);
            if (!MachineFunction::is_constrained(inst)) continue;
            for (FixedOperand operand : function_.fixed_results(inst)) {
                define(operand.value, before + 2, block, cost);
                if (life(operand.value).hint == no_register) life(operand.value).hint = operand.physical;
            }
            for (FixedOperand operand : function_.fixed_inputs(inst)) {
                // A recipe goes straight into the register that wants it, so keeping it elsewhere gains nothing.
                if (function_.has_recipe(operand.value)) continue;
                use(operand.value, before + 1, block, cost);
                life(operand.value).hint = operand.physical;
            }
        }
        for (Register phi : function_.phis(block)) define(phi, start_of(info), block, 0);
    }

    // The exact method. Travellers are numbered in the order of their definitions, so those that can enter a block
    // are the first so many.

    uint64_t* live_in(MachineBlock block) { return bits_ + size_t{raw(block)} * word_count_; }
    uint32_t words_before(MachineBlock block) const { return (defined_before_[block] + 63) / 64; }

    bool solve() {
        uint32_t block_count = function_.blocks.size();
        word_count_ = (travellers_.size() + 63) / 64;
        size_t total = size_t{block_count} * word_count_;
        if (total > words_allowed * function_.code.size()) return false;
        bits_ = scratch_.allocate<uint64_t>(total);
        std::fill_n(bits_, total, 0);
        defined_before_ = {scratch_, block_count + 1};
        for (uint32_t number = 0; number < travellers_.size(); ++number) {
            const Lifetime& lifetime = life(travellers_[number]);
            ++defined_before_[static_cast<MachineBlock>(raw(lifetime.defined_in) + 1)];
            for (UseIndex at = lifetime.first_use; at != none<UseIndex>; at = result_.uses[at].next)
                if (MachineBlock block = result_.uses[at].block; block != lifetime.defined_in)
                    live_in(block)[number / 64] |= uint64_t{1} << number % 64;
        }
        std::partial_sum(defined_before_.begin(), defined_before_.end(), defined_before_.begin());
        for (unsigned round = 0; round < most_rounds; ++round)
            if (!propagate()) return true;
        return false;
    }

    /// One backward round. Returns whether it changed a block that an earlier part of the round had read.
    bool propagate() {
        bool is_unsettled = false;
        for (uint32_t number = function_.blocks.size(); number-- > 0;) {
            auto block = static_cast<MachineBlock>(number);
            uint32_t words = words_before(block);
            uint64_t last_mask = ~uint64_t{0} >> (-defined_before_[block] % 64);
            uint64_t gained = 0;
            for (const MachineEdge& edge : function_.successors(block)) {
                for (uint32_t word = 0; word < words; ++word) {
                    uint64_t flowing = live_in(edge.to)[word] & (word + 1 == words ? last_mask : ~uint64_t{0});
                    gained |= flowing & ~live_in(block)[word];
                    live_in(block)[word] |= flowing;
                }
            }
            if (gained == 0) continue;
            for (uint32_t edge : function_.predecessors(block)) is_unsettled |= function_.edges[edge].from >= block;
        }
        return is_unsettled;
    }

    bool trace_segments() {
        struct Trace {
            Position opened;
            UseIndex use;
        };
        auto* traces = scratch_.allocate<Trace>(travellers_.size());
        auto* open = scratch_.allocate<uint64_t>(word_count_);
        std::fill_n(open, word_count_, 0);
        auto for_each = [](uint32_t word, uint64_t bits, auto act) {
            for (; bits != 0; bits &= bits - 1) act(64 * word + std::countr_zero(bits));
        };
        auto close = [&](uint32_t number, Position end) {
            found_.push({traces[number].opened, end, travellers_[number]});
        };

        for (MachineBlock block : function_.blocks.indices()) {
            const MachineBlockInfo& info = function_.blocks[block];
            for (uint32_t word = 0; word < words_before(block); ++word) {
                uint64_t entering = live_in(block)[word];
                for_each(word, open[word] & ~entering, [&](uint32_t number) { close(number, start_of(info)); });
                for_each(word, entering & ~open[word],
                         [&](uint32_t number) { traces[number].opened = start_of(info); });
                open[word] = entering;
            }
            auto following = static_cast<MachineBlock>(raw(block) + 1);
            for (uint32_t number = defined_before_[block]; number < defined_before_[following]; ++number) {
                traces[number] = {life(travellers_[number]).definition, life(travellers_[number]).first_use};
                open[number / 64] |= uint64_t{1} << number % 64;
            }
            for (uint32_t word = 0; word < words_before(following); ++word) {
                uint64_t dying = open[word];
                for (const MachineEdge& edge : function_.successors(block)) dying &= ~live_in(edge.to)[word];
                open[word] &= ~dying;
                for_each(word, dying, [&](uint32_t number) { close(number, last_use_in(block, traces[number].use)); });
            }
            if (found_.size() > segments_allowed * function_.code.size()) return false;
        }
        for (uint32_t word = 0; word < word_count_; ++word)
            for_each(word, open[word], [&](uint32_t number) { close(number, 2 * function_.code.size()); });
        return true;
    }

    Position last_use_in(MachineBlock block, UseIndex& at) {
        Position end = 0;
        for (; at != none<UseIndex> && result_.uses[at].block <= block; at = result_.uses[at].next)
            end = std::max(end, result_.uses[at].end);
        return end;
    }

    void group_segments() {
        for (const Segment& segment : found_) ++life(segment.value).segments.count;
        uint32_t next = result_.segments.size();
        for (Register value : travellers_) {
            Extent& extent = life(value).segments;
            extent.start = std::exchange(next, next + extent.count);
            extent.count = 0;
        }
        result_.segments.resize(next);
        for (const Segment& segment : found_) {
            Extent& extent = life(segment.value).segments;
            result_.segments[extent.start + extent.count++] = segment;
        }
    }

    // The cheap method. A value lives from its definition to its last use, and on to the end of any cycle that starts
    // after the definition and holds that use. Going backwards, `cycles` is the union of those cycles, latest first.
    void cover_whole_lives() {
        List<Segment> cycles(scratch_);
        uint32_t next_block = function_.blocks.size();
        for (uint32_t number = travellers_.size(); number-- > 0;) {
            Register value = travellers_[number];
            while (next_block > raw(life(value).defined_in) + 1) {
                auto block = static_cast<MachineBlock>(--next_block);
                Segment cycle{start_of(function_.blocks[block]), 0, no_register};
                for (uint32_t edge : function_.predecessors(block))
                    cycle.end = std::max(cycle.end, end_of(function_.blocks[function_.edges[edge].from]));
                if (cycle.end <= cycle.start) continue;
                while (!cycles.empty() && cycles.back().start < cycle.end)
                    cycle.end = std::max(cycle.end, cycles.pop().end);
                cycles.push(cycle);
            }
            Position end = life(value).last_use;
            Segment* around =
                std::partition_point(cycles.begin(), cycles.end(), [&](auto& c) { return c.start >= end; });
            give_segment(value, around == cycles.end() ? end : std::max(end, around->end));
        }
    }

    const MachineFunction& function_;
    Arena& scratch_;
    Liveness result_;
    List<Register> travellers_;
    List<Segment> found_;
    Table<MachineBlock, uint32_t> defined_before_;
    uint64_t* bits_ = nullptr;
    uint32_t word_count_ = 0;
};

} // namespace

bool Liveness::enters(Register value, MachineBlock block, const MachineFunction& function) const {
    Position start = start_of(function.blocks[block]);
    std::span<Segment> all = segments_of(value);
    auto found = std::partition_point(all.begin(), all.end(), [&](const Segment& s) { return s.end <= start; });
    return found != all.end() && found->start <= start && lifetimes[value].defined_in != block;
}

Liveness compute_liveness(const MachineFunction& function, Arena& scratch) { return Analysis(function, scratch).run(); }

} // namespace qbecc
