// Proves an allocation right. It runs the allocated code on names in place of numbers: each register and spill place
// holds the set of values that it is known to equal, and paths that meet keep what they agree on. Every input must
// then find the value that it named. Liveness only trims the sets, so a fault in it cannot hide one.
#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "codegen/allocate/liveness.hpp"
#include "codegen/stages.hpp"

namespace qbecc {
namespace {

class Checker {
public:
    Checker(const MachineFunction& before, const MachineFunction& after, Arena& scratch)
        : before_(before), after_(after), liveness_(compute_liveness(before, scratch)), entries_(before.blocks.size()),
          contents_(physical_count + after.frame.locals_size / 8), is_touched_(contents_.size()),
          is_pending_(before.blocks.size()) {}

    void run() {
        entries_[0].emplace();
        is_pending_[0] = true;
        for (bool again = true; std::exchange(again, false);) {
            for (MachineBlock block : before_.blocks.indices()) {
                if (!is_pending_[raw(block)]) continue;
                is_pending_[raw(block)] = false;
                again = true;
                check_block(block);
            }
        }
    }

private:
    using Place = uint32_t;
    using Facts = std::vector<std::pair<Register, Place>>; ///< sorted

    Place place_of(Register name) const {
        return is_physical(name) ? raw(name) : physical_count + after_.spill_offsets[name] / 8;
    }

    std::vector<Register>& edit(Place place) {
        if (!is_touched_[place]) touched_.push_back(place);
        is_touched_[place] = true;
        return contents_[place];
    }

    Facts take_facts() {
        Facts facts;
        for (Place place : touched_) {
            for (Register value : contents_[place]) facts.emplace_back(value, place);
            contents_[place].clear();
            is_touched_[place] = false;
        }
        touched_.clear();
        std::ranges::sort(facts);
        return facts;
    }

    void assume(const Facts& facts) {
        for (auto [value, place] : facts) edit(place).push_back(value);
    }

    [[noreturn]] void fail(std::string_view problem, Register value) const {
        internal_error("register allocation: v" + std::to_string(raw(value)) + " " + std::string(problem) +
                       " in block " + std::to_string(raw(block_)));
    }

    void expect(Register value, Register where) const {
        if (!is_virtual(value) || (where == value && before_.has_recipe(value))) return;
        if (std::ranges::count(contents_[place_of(where)], value) == 0) fail("is not where it is read", value);
    }

    /// Runs an instruction that allocation added, and says if it was one.
    bool run_move(const MachineInst& inst) {
        if (inst.opcode == Common::Remake) edit(place_of(inst.result)) = {inst.inputs[0]};
        if (inst.opcode == Common::Move) edit(place_of(inst.result)) = contents_[place_of(inst.inputs[0])];
        return inst.opcode == Common::Remake || inst.opcode == Common::Move;
    }

    void run(const MachineInst& original, const MachineInst& allocated) {
        RegisterSet reserved = before_.clobbers(original);
        for (FixedOperand operand : before_.fixed_inputs(original)) {
            expect(operand.value, operand.physical);
            reserved |= set_of(operand.physical);
        }
        for (unsigned i = 0; i < original.inputs.size(); ++i) {
            if (!is_virtual(original.inputs[i])) continue;
            expect(original.inputs[i], allocated.inputs[i]);
            if (contains(reserved, allocated.inputs[i]) ||
                (original.reads_late(i) && allocated.inputs[i] == allocated.result))
                fail("is overwritten before it is read", original.inputs[i]);
        }
        for (Register physical : Members{before_.clobbers(original)}) contents_[raw(physical)].clear();
        for (FixedOperand operand : before_.fixed_results(original)) edit(raw(operand.physical)) = {operand.value};
        if (!is_virtual(original.result)) return;
        if (!contains(before_.kind_of(original.result) & ~reserved, allocated.result))
            fail("has a wrong register", original.result);
        edit(raw(allocated.result)) = {original.result};
    }

    void check_block(MachineBlock block) {
        block_ = block;
        assume(*entries_[raw(block)]);
        std::span<const MachineInst> allocated = after_.code_of(block);
        auto next = allocated.begin();
        for (const MachineInst& original : before_.code_of(block)) {
            if (original.opcode == Common::Entry) {
                run(original, original);
                continue;
            }
            while (next != allocated.end() && run_move(*next)) ++next;
            if (original.opcode == Common::Jump) continue;
            if (next == allocated.end() || next->opcode != original.opcode)
                fail("lost its instruction", original.result);
            run(original, *next++);
        }
        const Facts at_end = take_facts();
        for (size_t i = 0; i < before_.successors(block).size(); ++i) {
            const MachineEdge& edge = before_.successors(block)[i];
            assume(at_end);
            if (MachineBlock inserted = after_.successors(block)[i].to; inserted != edge.to)
                for (const MachineInst& inst : after_.code_of(inserted)) run_move(inst);
            arrive(edge, take_facts());
        }
    }

    void arrive(const MachineEdge& edge, const Facts& sent) {
        Facts facts;
        for (auto fact : sent)
            if (before_.has_recipe(fact.first) || liveness_.enters(fact.first, edge.to, before_)) facts.push_back(fact);
        const Register* phi = before_.phis(edge.to).data();
        for (Register argument : before_.arguments(edge)) {
            auto fact = std::ranges::lower_bound(sent, argument, {}, &Facts::value_type::first);
            for (; fact != sent.end() && fact->first == argument; ++fact) facts.emplace_back(*phi, fact->second);
            ++phi;
        }
        std::ranges::sort(facts);
        std::optional<Facts>& known = entries_[raw(edge.to)];
        if (known && std::erase_if(*known, [&](auto fact) { return !std::ranges::binary_search(facts, fact); }) == 0)
            return;
        if (!known) known = std::move(facts);
        is_pending_[raw(edge.to)] = true;
    }

    const MachineFunction& before_;
    const MachineFunction& after_;
    Liveness liveness_;
    std::vector<std::optional<Facts>> entries_;
    std::vector<std::vector<Register>> contents_;
    std::vector<bool> is_touched_;
    std::vector<Place> touched_;
    std::vector<bool> is_pending_;
    MachineBlock block_{};
};

} // namespace

void check_allocation(const MachineFunction& before, const MachineFunction& after, Arena& scratch) {
    Checker(before, after, scratch).run();
}

} // namespace qbecc
