// Each block declares the slots that are alive on entry, so it can be checked alone, with no data-flow analysis:
// start from its list, follow `new` and `destroy`, and compare with the list of each block that it goes to.
#include <algorithm>

#include "ir.hpp"

namespace slots {
namespace {

using sample::fail;

bool contains(const std::vector<Slot*>& list, const Slot* slot) {
    return std::find(list.begin(), list.end(), slot) != list.end();
}

class Tracer {
public:
    explicit Tracer(const Function& function) : function_(function) {}

    void trace(Block& block) {
        alive_ = block.alive;
        bool has_ended = false;
        for (Instruction& instruction : block.code) {
            if (has_ended) fail(instruction.text, "this follows the end of its block");
            trace(instruction);
            has_ended = instruction.ends_block();
        }
        if (!has_ended) fail(block.name, "a block must end in 'jump', 'branch' or 'return'");
    }

private:
    void trace(Instruction& instruction) {
        Operand& first = instruction.operands[0];
        if ((instruction.op == Op::New || instruction.op == Op::Destroy) && function_.parameters.has(first.text))
            fail(first.text, "'", first.text, "' is a parameter, whose lifetime is the caller's business");

        for (Operand& operand : std::span(instruction.operands).subspan(instruction.op == Op::New ? 1 : 0)) {
            if (operand.kind == Operand::BlockName) trace_edge(operand);
            if (operand.kind == Operand::SlotName && !function_.parameters.has(operand.text) &&
                !contains(alive_, operand.slot))
                fail(operand.text, "'", operand.text, "' is dead here");
        }
        if (instruction.op == Op::New) begin_life(first);
        if (instruction.op == Op::Destroy) std::erase(alive_, first.slot);
        if (instruction.op == Op::Return) instruction.left_behind = left_behind({});
    }

    void begin_life(const Operand& operand) {
        if (contains(alive_, operand.slot)) fail(operand.text, "'", operand.text, "' is already alive");
        for (Slot* other : alive_) {
            other->neighbours.push_back(operand.slot);
            operand.slot->neighbours.push_back(other);
        }
        alive_.push_back(operand.slot);
    }

    /// The target's list must agree on the ages of slots with destructors, or it would destroy them out of order.
    void trace_edge(Operand& edge) {
        const Block& target = function_.blocks[edge.text];
        auto previous = alive_.begin();
        for (const Slot* slot : target.alive) {
            auto found = std::find(alive_.begin(), alive_.end(), slot);
            if (found == alive_.end())
                fail(edge.text, "'", edge.text, "' needs '", slot->name, "', which is dead here");
            if (slot->type->destructor.empty()) continue;
            if (found < previous)
                fail(edge.text, "'", edge.text, "' lists '", slot->name, "' after '", (*previous)->name,
                     "', which is younger");
            previous = found;
        }
        edge.left_behind = left_behind(target.alive);
    }

    /// Latest first.
    std::vector<Slot*> left_behind(const std::vector<Slot*>& kept) const {
        std::vector<Slot*> result(alive_.rbegin(), alive_.rend());
        std::erase_if(result, [&](const Slot* slot) { return contains(kept, slot); });
        return result;
    }

    const Function& function_;
    std::vector<Slot*> alive_; ///< oldest first
};

} // namespace

void trace_lifetimes(Function& function) {
    if (function.blocks.empty()) fail(function.name, "a function needs a block");
    const Block& entry = *function.blocks.begin();
    if (!entry.alive.empty()) fail(entry.name, "no slot is alive on entry to a function");
    for (Block& block : function.blocks) Tracer(function).trace(block);
}

} // namespace slots
