// Where each value lives: on the operand stack, nested in the expression of its only user, or in a local.
//
// Statements are numbered along the steps. A value needs its local from its definition to its last use, or to the end
// of the outermost cycle that can bring control back to a use without passing the definition. Locals are handed out in
// one scan, and a phi shares one with its operands wherever their intervals allow.
#pragma once

#include "target/wasm/structure.hpp"

namespace qbecc::wasm {

class Values {
public:
    static constexpr uint32_t nothing = UINT32_MAX;

    /// Decides what is nested, and finds the intervals.
    Values(const Function& function, const Structure& structure, Arena& scratch);

    /// Gives the next local to a parameter, which may be `none`. All of these come before `assign_locals`.
    void bind_parameter(Value parameter, Type type);
    void assign_locals();

    bool is_used(Value value) const { return facts_[value].uses != 0; }
    bool is_nested(Value value) const { return facts_[value].depth != 0; }
    /// Whether it is computed where it stands.
    bool is_statement(Value value) const {
        return !is_nested(value) && (is_used(value) || function_[value].has_effect());
    }
    uint32_t local_of(Value value) const { return facts_[value].local; }
    uint32_t local_count() const { return locals_.size(); }
    Type type_of_local(uint32_t local) const { return locals_[local].type; }

private:
    /// Counted from the end of the function.
    struct Hazards {
        uint32_t writes = 0;
        uint32_t accesses = 0; ///< reads, writes and faults
    };
    struct Facts {
        uint32_t uses = 0;
        Value user = none<Value>; ///< if there is only one
        Value phi = none<Value>;  ///< one that it is an operand of
        uint32_t depth = 0;       ///< in its expression
        Hazards after_statement{};
        uint32_t start = 0; ///< the number of its statement
        uint32_t end = 0;
        uint32_t local = nothing; ///< for a phi that has none yet, the one that it would like
    };
    struct Local {
        Type type;
        uint32_t busy_until = 0;
        uint32_t kept_until = 0; ///< for a phi or its operands
    };
    struct Release {
        uint32_t position;
        uint32_t local;

        bool operator<(const Release& other) const { return position > other.position; }
    };

    void nest_expressions();
    void note_phi_operands(Block block);
    void nest_block(Block block, uint32_t& position);
    bool can_nest(Value value, Hazards passed) const;
    void find_intervals();
    void outlast_cycles(Facts& facts) const;
    uint32_t choose_local(Value value);
    void occupy(Value value, uint32_t local, uint32_t kept_until);

    const Function& function_;
    const Structure& structure_;
    Table<Value, Facts> facts_;
    List<uint32_t> step_starts_;
    List<uint32_t> open_cycles_; ///< the steps that they start at
    List<Local> locals_;
    std::array<List<Release>, 5> releases_; ///< a heap for each type
};

} // namespace qbecc::wasm
