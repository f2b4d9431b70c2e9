// Lets slots whose lifetimes are disjoint use the same stack space.
//
// Instructions are numbered along a reverse postorder, and a lifetime is one interval of those numbers. Control moves
// backwards only inside a *cycle*, a run of blocks that retreating edges span, so the interval from the first access
// to the last is enough once it is rounded out to whole cycles. A slot that is always written before it is read carries
// nothing round the cycle, and needs no rounding.
//
// An escaped slot lives until the function returns. It can still follow a slot that is finished, and share with slots
// on paths that exclude its own. A second reverse postorder, which takes successors the other way round, shows those:
// where the two orders disagree about two blocks, neither reaches the other.
#include <algorithm>
#include <tuple>

#include "opt/pipeline.hpp"
#include "support/bits.hpp"

namespace qbecc {
namespace {

constexpr uint32_t max_traced_blocks = 64; ///< in a lifetime that is searched for reads of old contents
constexpr uint32_t max_tried_groups = 64;
constexpr int64_t unknown_offset = INT64_MIN;

struct Interval {
    uint32_t first = UINT32_MAX;
    uint32_t last = 0;

    void include(Interval other) { *this = {std::min(first, other.first), std::max(last, other.last)}; }
};

/// For each position in `order`, the positions that share a cycle with it.
template <class Positions>
List<Interval> find_cycles(const Function& function, std::span<const Block> order, const Positions& position,
                           Arena& scratch) {
    List<Interval> cycles(scratch, order.size());
    Interval cycle{0, 0};
    for (uint32_t i = 0; i < order.size(); ++i) {
        if (i > cycle.last) cycle = {i, i};
        for (Edge edge : function.predecessors(order[i])) cycle.last = std::max(cycle.last, position[edge.block]);
        cycles.push(cycle);
    }
    for (uint32_t i = cycles.size() - 1; i-- > 0;)
        if (cycles[i].first == cycles[i + 1].first) cycles[i] = cycles[i + 1];
    return cycles;
}

/// For each block, the positions of its cycle in the reverse postorder that searches successors first to last.
Table<Block, Interval> find_mirrored_cycles(const Function& function, uint32_t count, Arena& scratch) {
    Table<Block, uint32_t> position(scratch, function.block_count(), UINT32_MAX);
    List<Block> order(scratch, count);
    order.resize(count);
    List<Edge> stack(scratch, count);
    stack.push({Function::entry, 0});
    while (!stack.empty()) {
        Edge& visit = stack.back();
        if (visit.position == function.successors(visit.block).size()) {
            position[visit.block] = --count;
            order[count] = stack.pop().block;
        } else if (Block next = function.successor(visit.block, visit.position++); position[next] == UINT32_MAX) {
            position[next] = 0;
            stack.push({next, 0});
        }
    }
    List<Interval> cycles = find_cycles(function, {order.data(), order.size()}, position, scratch);
    Table<Block, Interval> result(scratch, function.block_count());
    for (Block block : order) result[block] = cycles[position[block]];
    return result;
}

class SlotSharing {
public:
    SlotSharing(Function& function, PassContext& context)
        : function_(function), scratch_(context.scratch), loops_(context.flow.loops()),
          dominators_(context.flow.dominators()), pointers_(scratch_, function.value_count()),
          lives_(scratch_, function.slots.size()), accesses_(scratch_), block_start_(scratch_),
          cycles_(find_cycles(function, loops_.nested_order, loops_.position, scratch_)),
          mirrored_(find_mirrored_cycles(function, loops_.nested_order.size(), scratch_)) {}

    bool run() {
        for (Block block : loops_.nested_order) scan(block);
        block_start_.push(time_);
        List<Life> lives(scratch_);
        for (Life& life : lives_) {
            if (life.slot == none<Slot>) continue;
            if (life.escapes || !is_written_before_read(life)) round_out(life);
            lives.push(life);
        }
        std::sort(lives.begin(), lives.end(), [](const Life& one, const Life& other) {
            return std::pair(one.time.first, one.slot) < std::pair(other.time.first, other.slot);
        });
        List<Life> groups(scratch_);
        for (const Life& life : lives) place(life, groups);
        function_.resolve_replacements();
        return groups.size() < lives.size();
    }

private:
    struct Pointer {
        Slot slot = none<Slot>;
        int64_t offset = 0;
    };
    /// Its masks have a bit for each 64th of the slot.
    struct Access {
        uint32_t next; ///< of the same slot
        uint32_t block_position;
        uint64_t reads;
        uint64_t fills;
    };
    /// Of one slot, or of a group that shares the space of `slot`.
    struct Life {
        Slot slot = none<Slot>;
        bool escapes = false;
        Interval time{};
        Interval blocks{};   ///< positions in the order
        Interval mirrored{}; ///< positions in the other order
        Interval accesses{}; ///< the ends of a list
        uint64_t ever_written = 0;
    };

    Pointer pointer_of(Value value) const {
        return function_[value].op == Op::SlotAddress ? Pointer{function_[value].slot(), 0} : pointers_[value];
    }

    void scan(Block block) {
        block_start_.push(time_);
        for (Value value : function_.instructions(block)) {
            const Inst& inst = function_[value];
            ++time_;
            switch (inst.op) {
            case Op::Phi: break;
            case Op::Load: access(inst.args[0], inst.offset(), inst.access_size(), false, block); break;
            case Op::Store:
                access(inst.args[0], inst.offset(), inst.access_size(), true, block);
                escape(inst.args[1], block);
                break;
            case Op::Blit:
                access(inst.args[1], 0, inst.number(), false, block);
                access(inst.args[0], 0, inst.number(), true, block);
                break;
            case Op::Add: derive(value, block); break;
            default:
                for (Value operand : function_.operands(value)) escape(operand, block);
            }
        }
        for (Edge edge : function_.successors(block))
            for (Value phi : function_.phis(edge.block)) escape(function_.operands(phi)[edge.position], block);
        ++time_;
    }

    void derive(Value sum, Block block) {
        auto [base, index, unused] = function_[sum].args;
        if (pointer_of(base).slot == none<Slot>) std::swap(base, index);
        Pointer pointer = pointer_of(base);
        if (pointer.slot == none<Slot>) return;
        if (pointer_of(index).slot != none<Slot>) {
            escape(base, block);
            escape(index, block);
            return;
        }
        bool is_known = pointer.offset != unknown_offset && function_.is_constant(index) &&
                        fits_signed(function_[index].integer(), 32);
        pointers_[sum] = {pointer.slot, is_known ? pointer.offset + function_[index].integer() : unknown_offset};
    }

    Life& touch(Slot slot, Block block) {
        Life& life = lives_[slot];
        life.slot = slot;
        life.time.include({time_, time_});
        life.blocks.include({loops_.position[block], loops_.position[block]});
        life.mirrored.include(mirrored_[block]);
        return life;
    }

    void escape(Value value, Block block) {
        if (Slot slot = pointer_of(value).slot; slot != none<Slot>) touch(slot, block).escapes = true;
    }

    void access(Value address, int32_t displacement, uint32_t size, bool writes, Block block) {
        Pointer pointer = pointer_of(address);
        if (pointer.slot == none<Slot>) return;
        Life& life = touch(pointer.slot, block);
        uint64_t slot_size = function_.slots[pointer.slot].size;
        uint64_t touched = ~uint64_t{0};
        uint64_t filled = 0;
        uint64_t start = static_cast<uint64_t>(pointer.offset) + displacement;
        if (start < slot_size && start + size <= slot_size) {
            uint64_t part = (slot_size + 63) / 64;
            uint64_t end = start + size;
            touched = low_mask((end + part - 1) / part) & ~low_mask(start / part);
            filled = low_mask(end == slot_size ? 64 : end / part) & ~low_mask((start + part - 1) / part);
        }
        if (writes) life.ever_written |= touched;
        (life.accesses.first == UINT32_MAX ? life.accesses.first : accesses_[life.accesses.last].next) =
            accesses_.size();
        life.accesses.last = accesses_.size();
        accesses_.push({UINT32_MAX, loops_.position[block], writes ? 0 : touched, writes ? filled : 0});
    }

    /// Whether no read sees what the slot held when control entered its lifetime. Extends the lifetime over the loops
    /// that start inside it.
    bool is_written_before_read(Life& life) {
        std::array<uint64_t, max_traced_blocks> filled_after{};
        auto [first, last] = life.blocks;
        uint32_t next = life.accesses.first;
        for (uint32_t position = first; position <= last; ++position) {
            Block block = loops_.nested_order[position];
            if (last - first >= max_traced_blocks || function_.predecessors(block).size() > max_traced_blocks)
                return false;
            uint64_t filled = position == first ? 0 : ~uint64_t{0};
            for (Edge edge : position == first ? std::span<const Edge>() : function_.predecessors(block)) {
                uint32_t from = loops_.position[edge.block];
                if (from < position) {
                    filled &= from < first ? 0 : filled_after[from - first];
                    continue;
                }
                if (!dominators_.dominates(block, edge.block)) filled = 0;
                last = std::max(last, from);
                life.time.last = std::max(life.time.last, block_start_[from + 1] - 1);
            }
            for (; next != UINT32_MAX && accesses_[next].block_position == position; next = accesses_[next].next) {
                if ((accesses_[next].reads & life.ever_written & ~filled) != 0) return false;
                filled |= accesses_[next].fills;
            }
            filled_after[position - first] = filled;
        }
        return true;
    }

    bool is_in_cycle(uint32_t position) const {
        if (cycles_[position].first != cycles_[position].last) return true;
        return loops_.innermost[loops_.nested_order[position]] != none<Loop>;
    }

    void round_out(Life& life) const {
        auto [first, last] = life.blocks;
        if (is_in_cycle(first)) life.time.first = block_start_[cycles_[first].first];
        if (is_in_cycle(last)) life.time.last = block_start_[cycles_[last].last + 1] - 1;
    }

    /// Puts a slot in the free group that is nearest to it in size. The groups last used are at the end.
    void place(const Life& life, List<Life>& groups) {
        SlotInfo wanted = function_.slots[life.slot];
        Life* best = nullptr;
        int64_t least_waste = INT64_MAX;
        for (uint32_t i = groups.size(); i-- > 0 && groups.size() - i <= max_tried_groups;) {
            Life& group = groups[i];
            if (group.time.last >= life.time.first) continue;
            if (group.escapes && group.mirrored.first <= life.mirrored.last) continue;
            int64_t waste = std::abs(int64_t{function_.slots[group.slot].size} - wanted.size);
            if (waste < least_waste) std::tie(best, least_waste) = std::pair(&group, waste);
        }
        if (best == nullptr) return groups.push(life);
        SlotInfo& shared = function_.slots[best->slot];
        shared.size = std::max(shared.size, wanted.size);
        shared.alignment = std::max(shared.alignment, wanted.alignment);
        Value address = function_.slot_address(best->slot);
        function_.replace(function_.slot_address(life.slot), address);
        best->time.last = life.time.last;
        if (!best->escapes) best->mirrored = life.mirrored;
        if (life.escapes) best->mirrored.include(life.mirrored);
        best->escapes |= life.escapes;
        std::swap(*best, groups.back());
    }

    Function& function_;
    Arena& scratch_;
    const Loops& loops_;
    const Dominators& dominators_;
    Table<Value, Pointer> pointers_;
    Table<Slot, Life> lives_;
    List<Access> accesses_;
    List<uint32_t> block_start_; ///< the time, by position in the order
    List<Interval> cycles_;
    Table<Block, Interval> mirrored_;
    uint32_t time_ = 0;
};

bool uses_two_slots(const Function& function) {
    if (function.slots.size() < 2) return false;
    Value seen = none<Value>;
    for (Value value : Indices<Value>{function.value_count()}) {
        if (function.block_of(value) == none<Block>) continue;
        for (Value operand : function.operands(value)) {
            if (function[operand].op != Op::SlotAddress || operand == seen) continue;
            if (seen != none<Value>) return true;
            seen = operand;
        }
    }
    return false;
}

} // namespace

bool share_slots(Function& function, PassContext& context) {
    return !function.calls_returning_twice && uses_two_slots(function) && SlotSharing(function, context).run();
}

} // namespace qbecc
