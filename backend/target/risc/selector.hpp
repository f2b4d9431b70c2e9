// Selection for RISC-V and LoongArch. `words.cpp` decides which words are sign-extended, `select.cpp` has arithmetic
// and memory, and `conditions.cpp` comparisons, branches and selects.
#pragma once

#include <optional>

#include "target/risc/risc.hpp"

namespace qbecc::risc {

/// In place of a result, asks for a new register.
inline constexpr Register fresh = no_register;

class RiscSelector final : public Selector {
public:
    RiscSelector(const Processor& processor, const NativeModule& native) : Selector(native), processor_(processor) {}

private:
    struct Notes {
        bool is_extended = false;    ///< some user reads the whole register, so it must hold the word's sign extension
        bool is_free = false;        ///< a conversion that changes no bit
        bool shares_address = false; ///< an access of a symbol that has others nearby
    };
    /// A test in a register: it holds if that is nonzero, or else if that is zero. `no_register` is the float flag.
    struct Truth {
        Register name;
        bool is_inverted = false;
        bool is_bit = true; ///< the register holds 0 or 1

        Truth operator!() const { return {name, !is_inverted, is_bit}; }
    };
    /// The bits of a value from `low` upwards.
    struct Bits {
        Value source;
        unsigned low;
        unsigned count;
    };
    /// The latest accesses of one symbol, within a stretch of a block that has no call.
    struct SymbolRun {
        Value symbol = none<Value>;
        uint32_t stretch = 0;
        std::array<Value, 2> accesses{none<Value>, none<Value>};
    };
    struct KnownConstant {
        int64_t number = 0;
        Register name = no_register;
    };

    void begin_function(Arena& scratch) override;
    void select(Value value) override;
    MachineInst recipe_for(const Inst& floating) override;
    bool is_free(Value conversion) override { return notes_[conversion].is_free; }
    Register receive(Value value, Register physical) override;

    // Words.
    void survey_word_uses(Value value, List<Value>& pending);
    void spread_demands(List<Value>& pending);
    void demand_extension(Value value, List<Value>& pending);
    /// The size for an operation whose long form gives the right low half.
    unsigned size_for(Value value) const { return notes_[value].is_extended ? 4 : 8; }

    // Operands.
    std::optional<int64_t> number_in(Value value) const {
        const Inst& inst = at(value);
        return inst.op == Op::Constant && is_integer(inst.type) ? std::optional(inst.integer()) : std::nullopt;
    }
    /// The count of a shift by a constant that a pattern may absorb, or zero.
    unsigned absorbed_shift(Value value, Op op) const {
        return absorbs(value, op) ? number_in(at(value).args[1]).value_or(0) & (bit_count(at(value).type) - 1) : 0;
    }
    /// For an ordinary input, which may be the zero register.
    Register input(Value value) { return number_in(value) == 0 ? zero : (*this)(value); }
    Register input(int64_t number);
    /// These return the result.
    Register compute(Opcode opcode, unsigned size, Register result, Register first, Register second = no_register);
    Register compute(Opcode opcode, unsigned size, Register result, Register first, int64_t immediate);
    Register add_number(unsigned size, Register result, Register operand, int64_t number);
    Register add_shifted(unsigned size, Register result, Register shifted, unsigned count, Register other);

    // Arithmetic.
    MachineInst integer_recipe(int64_t number);
    void select_plain(Value value, Opcode opcode, unsigned size);
    void select_add(Value sum, unsigned size, Register result);
    void select_multiply(Value value);
    bool multiply_by_shifts(Value value, uint64_t factor);
    void select_logical(Value value, Opcode opcode, Opcode immediate_form);
    uint64_t cleared_bits(Value value) const;
    bool select_insertion(Value value, Value kept, Value placed);
    void insert(Value value, Value target, Register source, uint64_t hole);
    void select_shift(Value value, Opcode opcode, Opcode immediate_form);
    bool select_shifted_bits(Value value, unsigned count);
    Bits low_bits(Value value, unsigned count) const;
    void extract(Register result, Bits bits);
    void select_extend(Value value);
    void select_conversion(Value value);

    // Memory.
    void select_access(Value value);
    void note_symbol_access(Value access, uint32_t stretch);
    bool names_anchor(Value access, Value address, int64_t offset) const;
    void select_allocate(Value value);
    void select_thread_address(Value value);
    void select_switch(Value value);

    // Conditions.
    Truth compare_integers(const Inst& compare);
    Truth compare_floats(const Inst& compare);
    Truth compare(const Inst& inst) {
        return is_float(inst.condition()) ? compare_floats(inst) : compare_integers(inst);
    }
    Truth truth_of(Value test);
    Truth in_register(Truth truth);
    Truth as_bit(Truth truth);
    Register exact_bit(Truth truth);
    Register keep_if(Truth truth, Register kept);
    Register keep_if(Truth truth, int64_t number);
    void define_as_last(Value value, Register computed);
    void branch(Truth truth);
    bool branch_on_bits(Value value, bool if_nonzero);
    void branch_on_integers(const Inst& compare);
    void select_branch(Value test);
    void select_float_choice(Value value);
    bool select_optional_step(Value value, Truth truth, Value stepped, Value plain);
    void select_choice(Value value);

    const Processor& processor_;
    Table<Value, Notes> notes_;
    Table<Loop, bool> has_call_; ///< outside its inner loops
    std::array<SymbolRun, 8> runs_{};
    std::array<KnownConstant, 32> constants_{};
};

} // namespace qbecc::risc
