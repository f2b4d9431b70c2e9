// Instruction selection: what every target's selector builds on.
//
// Instructions are visited last to first. One is selected only if it has an effect or a later one asked for its
// register, so whatever a pattern absorbs simply never appears. Blocks, phis, calls and returns are handled here.
#pragma once

#include "codegen/lower/lower.hpp"

namespace qbecc {

class Selector {
public:
    explicit Selector(const NativeModule& native) : native_(native) {}
    virtual ~Selector() = default;

    void run(const Function& function, const LoweredCalls& calls, PassContext& context, MachineFunction& out);

protected:
    /// Emits, first to last, the instructions for a value: a `Branch`, a `Switch`, or anything that is not a phi,
    /// parameter, call or terminator. A `Copy` here is of a thread-local address.
    virtual void select(Value value) = 0;
    /// The recipe for a constant, a symbol's address or a slot's address. Shared code fills in its result, and
    /// may give an offset to the `Address` of an anchor.
    virtual MachineInst recipe_for(const Inst& floating) = 0;
    /// Whether a `Truncate` or `Extend` may simply use its operand's register. The answer must not vary.
    virtual bool is_free(Value conversion) = 0;
    /// Runs before any register is asked for. The arena lasts until the function is selected.
    virtual void begin_function(Arena& /*scratch*/) {}
    /// The register for a parameter or a call's result that arrives in a physical one. What this emits runs just after
    /// the call, or else before the `Entry`, where it may still change the physical register.
    virtual Register receive(Value value, Register /*physical*/) { return (*this)(value); }

    const Function& function() const { return *function_; }
    const Inst& at(Value value) const { return (*function_)[value]; }
    MachineFunction& out() const { return *out_; }
    const Loops& loops() const { return *loops_; }
    Block current_block() const { return block_; }

    /// The register of a value, which asks for the value to be computed.
    Register operator()(Value value) {
        Register known = facts_[value].name;
        return known != no_register ? known : name(value);
    }
    Register temporary(Type type = Type::Long) {
        out_->has_vectors |= type == Type::Vector;
        return out_->registers.add({.kind = kind_for(type)});
    }
    /// A register for an integer that is not in the IR.
    Register constant(Type type, uint64_t bits);
    Register with_recipe(Type type, const MachineInst& recipe);
    Address literal(uint64_t bits);
    /// The table of the `Switch` being selected. Its entries are 32-bit distances from its start.
    Address jump_table() const { return {.kind = Address::Kind::Table, .anchor = loops_->position[block_]}; }

    /// The reference lasts until the next instruction is emitted.
    MachineInst& emit(uint8_t opcode, unsigned size, Register result, Register first = no_register,
                      Register second = no_register, Register third = no_register) {
        return out_->code.emplace_back(MachineInst{.opcode = opcode,
                                                   .size = static_cast<uint8_t>(size),
                                                   .result = result,
                                                   .inputs = {first, second, third},
                                                   .location = location_});
    }
    void constrain(MachineInst& inst, std::initializer_list<FixedOperand> inputs,
                   std::initializer_list<FixedOperand> results, RegisterSet clobbers);
    RegisterSet caller_saved() const { return ~native_.machine.callee_saved; }

    bool has_one_use(Value value) const { return facts_[value].use_count == 1; }
    uint32_t use_count(Value value) const { return facts_[value].use_count; }
    /// The current instruction's pattern has covered an earlier one with an effect.
    void cover(Value value) { facts_[value].is_covered = true; }
    bool is_only_an_address(Value value) const { return facts_[value].use_count == facts_[value].address_use_count; }
    /// Whether the value is a slot or symbol that an `Address` with this offset can name.
    bool is_anchor(Value value, int64_t offset) const;
    static constexpr unsigned anchored_offset_bits = 24;
    /// Whether computing the value again at the current instruction takes no work into a loop.
    bool is_in_this_loop(Value value) const {
        return loops_->innermost[function_->block_of(value)] == loops_->innermost[block_];
    }
    /// Whether a pattern should absorb the value: it is such an operation, nearby, and has no other use.
    bool absorbs(Value value, Op op) const {
        return at(value).op == op && has_one_use(value) && is_in_this_loop(value);
    }
    /// Whether nothing writes to memory between two instructions of the same block.
    bool see_same_memory(Value one, Value other) const { return facts_[one].epoch == facts_[other].epoch; }
    /// Whether the value is a load with one use, which would read the same at the current instruction.
    bool absorbs_load(Value value) const {
        return at(value).op == Op::Load && has_one_use(value) && facts_[value].epoch == epoch_;
    }
    /// Whether the upper half of a word's register is zero, on a machine whose word operations clear it. Such a target
    /// makes constants zero-extended, and lets only `Truncate` and extensions to a long be free.
    bool has_clear_upper_half(Value word) const;

    const NativeModule& native_;

private:
    struct Facts {
        Register name = no_register;
        uint32_t use_count : 31 = 0;
        uint32_t is_covered : 1 = 0;
        uint32_t address_use_count = 0;
        uint32_t epoch = 0; ///< changes with the block, and after each write to memory
    };

    Register name(Value value);
    bool is_fixed_address(const Inst& inst) const;
    void survey();
    void copy_graph(PassContext& context);
    void select_block(Block block);
    void select_entry();
    void select_call(Value call, uint8_t opcode);
    void select_return(Value ret);
    bool is_tail_call(Value call, Value ret) const;
    void add_inputs(std::span<const Value> values, Extent places);
    void add_result(Value value, Extent places, uint32_t number);
    void finish_constraint(MachineInst& inst, uint32_t inputs_start, uint32_t results_start, RegisterSet clobbers);
    uint32_t fixed_count() const { return static_cast<uint32_t>(out_->fixed_operands.size()); }

    const Function* function_ = nullptr;
    const LoweredCalls* calls_ = nullptr;
    const Loops* loops_ = nullptr;
    MachineFunction* out_ = nullptr;
    Table<Value, Facts> facts_;
    Block block_{};
    Location location_{};
    uint32_t epoch_ = 0;
};

/// Guesses how often each block and edge runs. The machine's blocks are the IR's, in their nested order.
void estimate_frequencies(const Function& function, const Module& module, const Loops& loops, MachineFunction& out,
                          Arena& scratch);

} // namespace qbecc
