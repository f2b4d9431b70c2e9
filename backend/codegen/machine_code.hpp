// Machine code, in the one form that every native target shares.
//
// Selection makes it in SSA form over virtual registers; allocation rewrites it over physical ones. Shared code knows
// an instruction only by its operands, its flags and a few common opcodes. The rest means what the target says.
#pragma once

#include <bit>
#include <span>

#include "ir/inlined_calls.hpp"
#include "ir/instruction.hpp"
#include "support/error.hpp"

namespace qbecc {

/// 0 to 31 are the integer registers, 32 to 63 the float ones, and the rest are virtual. After allocation, a virtual
/// register stands for its place in memory. A register is moved and spilled as a whole 64 bits, or 128 for a vector.
enum class Register : uint32_t {};
inline constexpr uint32_t physical_count = 64;
inline constexpr Register no_register = none<Register>;

constexpr Register integer_register(unsigned number) { return static_cast<Register>(number); }
constexpr Register float_register(unsigned number) { return static_cast<Register>(32 + number); }
constexpr bool is_physical(Register name) { return raw(name) < physical_count; }
constexpr bool is_virtual(Register name) { return !is_physical(name) && name != no_register; }
constexpr bool is_float(Register physical) { return raw(physical) >= 32; }
/// A physical register's number within its kind.
constexpr unsigned number_of(Register physical) { return raw(physical) % 32; }

/// One bit for each physical register.
using RegisterSet = uint64_t;
inline constexpr RegisterSet integer_registers = 0xffffffff;
inline constexpr RegisterSet float_registers = ~integer_registers;

template <class... Registers> constexpr RegisterSet set_of(Registers... physical) {
    return (RegisterSet{0} | ... | (RegisterSet{1} << raw(physical)));
}
constexpr RegisterSet set_of_all(std::span<const Register> list) {
    RegisterSet set = 0;
    for (Register physical : list) set |= set_of(physical);
    return set;
}
constexpr bool contains(RegisterSet set, Register name) { return is_physical(name) && (set & set_of(name)) != 0; }

/// The members of a set, for a range-based `for`.
struct Members {
    RegisterSet rest;
    Members begin() const { return *this; }
    Members end() const { return {0}; }
    Register operator*() const { return static_cast<Register>(std::countr_zero(rest)); }
    void operator++() { rest &= rest - 1; }
    bool operator==(const Members&) const = default;
};

/// A memory operand: an anchor, plus the instruction's base and index registers if it has them, plus an offset.
struct Address {
    enum class Kind : uint8_t { None, Registers, Slot, Symbol, Literal, Table };
    Kind kind = Kind::None;
    uint8_t shift = 0; ///< of the index
    uint8_t mode = 0;  ///< the target's own
    uint32_t anchor = 0;
    int32_t offset = 0;

    explicit operator bool() const { return kind != Kind::None; }
    Slot slot() const { return static_cast<Slot>(anchor); }
    Symbol symbol() const { return static_cast<Symbol>(anchor); }
    static Address of(Slot slot) { return {.kind = Kind::Slot, .anchor = raw(slot)}; }
    static Address of(Symbol symbol) { return {.kind = Kind::Symbol, .anchor = raw(symbol)}; }
};

/// The opcodes that shared code makes or reads. A target numbers its own from `FirstOfTarget`.
struct Common {
    enum Opcode : uint8_t {
        Entry,    ///< defines the parameters; dropped by allocation
        Jump,     ///< dropped by allocation: a block with one successor simply continues there
        Move,     ///< made by allocation; at most one side is in memory
        Remake,   ///< made by allocation: runs the recipe of the virtual register in `inputs[0]`
        Call,     ///< of `address` if there is one, else through `Machine::call_target`
        TailCall, ///< likewise, in place of a return
        Return,
        Halt,
        FirstOfTarget,
    };
};

struct MachineInst {
    enum Flag : uint8_t {
        /// The result overwrites the first input. It may still get another register, though not that of another
        /// input, and the emitter then starts with a move.
        Tied = 1 << 0,
        Commutative = 1 << 1, ///< a tied result may overwrite the second input instead
        EarlyResult = 1 << 2, ///< the result is written before the inputs are read, so it shares with none
        /// A spilled input, or one whose recipe loads a literal, may stay where it is. At most one does.
        FirstMayBeMemory = 1 << 3,
        SecondMayBeMemory = 1 << 4,
        Calls = 1 << 5,      ///< needs a frame and an aligned stack
        MovesStack = 1 << 6, ///< a dynamic allocation
    };
    static constexpr uint32_t unconstrained = UINT32_MAX;

    uint8_t opcode = 0;
    uint8_t size = 8; ///< of the operation, in bytes
    uint8_t detail = 0;
    uint8_t flags = 0;
    Register result = no_register;
    /// With an address, the second is its base and the third its index. A physical register here, such as a zero
    /// register, must be one that is never allocated.
    std::array<Register, 3> inputs{no_register, no_register, no_register};
    Address address{};
    int64_t immediate = 0;
    Location location{};
    uint32_t constraint = unconstrained;

    Register base() const { return inputs[1]; }
    Register index() const { return inputs[2]; }
    bool has(unsigned any_flags) const { return (flags & any_flags) != 0; }
    /// Whether the result may not take the register of this input.
    bool reads_late(unsigned input) const {
        return has(EarlyResult) || (has(Tied) && input > 0 && !(has(Commutative) && input == 1));
    }
};

/// A value that an instruction takes or gives in one particular register.
struct FixedOperand {
    Register value;
    Register physical;
};

/// The instruction's ordinary operands are kept out of all the registers named here.
struct Constraint {
    Extent inputs; ///< in `MachineFunction::fixed_operands`
    Extent results;
    RegisterSet clobbers = 0; ///< includes the results
};

enum class MachineBlock : uint32_t {};
enum class MachineLoop : uint32_t {};

struct MachineEdge {
    MachineBlock from;
    MachineBlock to;
    float frequency;
    uint32_t arguments; ///< where the operands of the target's phis start in `MachineFunction::phi_registers`
};

/// A block with two successors ends in a branch that is taken to the first. One with a table ends in a jump through it.
struct MachineBlockInfo {
    Extent code;
    Extent phis;         ///< in `phi_registers`
    Extent successors;   ///< in `edges`
    Extent predecessors; ///< in `incoming_edges`; not kept up after allocation
    Extent table;        ///< in `tables`, which holds positions among the successors
    float frequency = 1; ///< runs for each call of the function
    MachineLoop loop = none<MachineLoop>;
    bool has_frame = true;
    bool opens_frame = false;
};

/// The blocks from `header` up to `end` are the loop's.
struct MachineLoopInfo {
    MachineBlock header;
    MachineBlock end;
    MachineLoop parent;
};

enum class RegisterKind : uint8_t { Integer, Float, Vector };
constexpr RegisterKind kind_for(Type type) {
    return type == Type::Vector ? RegisterKind::Vector : is_float(type) ? RegisterKind::Float : RegisterKind::Integer;
}

struct VirtualInfo {
    static constexpr uint32_t no_recipe = UINT32_MAX;
    /// A constant or address has no definition, but an instruction without inputs that makes it wherever it is wanted.
    /// That instruction leaves the condition flags alone. If it has a `Literal` address, it must be a plain load.
    uint32_t recipe = no_recipe;
    RegisterKind kind = RegisterKind::Integer;
};

/// Where a slot lies.
struct FrameObject {
    enum class Area : uint8_t {
        Unused,
        Local,    ///< `offset` counts from the stack pointer as the prologue leaves it
        Outgoing, ///< from the stack pointer as it is now
        Incoming, ///< from the first stack argument
    };
    Area area = Area::Unused;
    int64_t offset = 0;
};

/// From the stack pointer up: outgoing arguments, spills, slots, and then whatever the target saves.
struct Frame {
    Pool<Slot, FrameObject> objects;
    uint32_t outgoing_size = 0;      ///< a multiple of 16
    uint32_t locals_size = 0;        ///< the first three parts; a multiple of 8
    uint32_t incoming_extension = 0; ///< bytes in use just below the first stack argument
    RegisterSet saved = 0;           ///< the callee-saved registers in use, without the frame pointer
    bool makes_calls = false;
    bool moves_stack = false;
    bool has_frame_pointer = false;
};

struct MachineFunction {
    Symbol symbol{};
    Location location{};
    const InlinedCalls* inlined = nullptr;
    bool calls_returning_twice = false;
    bool has_vectors = false;
    /// The physical registers of each `RegisterKind`.
    std::array<RegisterSet, 3> kinds{integer_registers, float_registers, float_registers};

    /// Until allocation adds more, the blocks are in reverse postorder with each loop in one run, as is their code.
    Pool<MachineBlock, MachineBlockInfo> blocks;
    Pool<MachineLoop, MachineLoopInfo> loops; ///< an inner loop comes before the loop around it
    std::vector<MachineInst> code;
    std::vector<MachineEdge> edges;
    std::vector<uint32_t> incoming_edges;
    std::vector<Register> phi_registers;
    std::vector<uint32_t> tables;

    Pool<Register, VirtualInfo> registers; ///< the physical ones have rows too
    std::vector<MachineInst> recipes;
    std::vector<Constraint> constraints;
    std::vector<FixedOperand> fixed_operands;
    std::vector<uint64_t> literals; ///< eight bytes each

    Frame frame;
    Pool<Register, uint32_t> spill_offsets; ///< as for a local slot
    std::vector<MachineBlock> layout;       ///< the order in the output

    void clear();

    bool has_recipe(Register name) const { return registers[name].recipe != VirtualInfo::no_recipe; }
    const MachineInst& recipe_of(Register name) const { return recipes[registers[name].recipe]; }
    RegisterSet kind_of(Register name) const { return kinds[raw(registers[name].kind)]; }
    /// The bytes that a virtual register takes in memory.
    unsigned spill_size(Register name) const { return registers[name].kind == RegisterKind::Vector ? 16 : 8; }

    std::span<MachineInst> code_of(MachineBlock block) { return part(code, blocks[block].code); }
    std::span<const MachineInst> code_of(MachineBlock block) const { return part(code, blocks[block].code); }
    std::span<MachineEdge> successors(MachineBlock block) { return part(edges, blocks[block].successors); }
    std::span<const MachineEdge> successors(MachineBlock block) const { return part(edges, blocks[block].successors); }
    std::span<const uint32_t> predecessors(MachineBlock block) const {
        return part(incoming_edges, blocks[block].predecessors);
    }
    std::span<const Register> phis(MachineBlock block) const { return part(phi_registers, blocks[block].phis); }
    std::span<const Register> arguments(const MachineEdge& edge) const {
        return part(phi_registers, {edge.arguments, blocks[edge.to].phis.count});
    }
    std::span<const uint32_t> table_of(MachineBlock block) const { return part(tables, blocks[block].table); }
    std::span<const FixedOperand> fixed_inputs(const MachineInst& inst) const {
        return part(fixed_operands, is_constrained(inst) ? constraints[inst.constraint].inputs : Extent{});
    }
    std::span<const FixedOperand> fixed_results(const MachineInst& inst) const {
        return part(fixed_operands, is_constrained(inst) ? constraints[inst.constraint].results : Extent{});
    }
    RegisterSet clobbers(const MachineInst& inst) const {
        return is_constrained(inst) ? constraints[inst.constraint].clobbers : 0;
    }
    static bool is_constrained(const MachineInst& inst) { return inst.constraint != MachineInst::unconstrained; }

private:
    template <class Vector> static auto part(Vector& pool, Extent extent) -> decltype(std::span(pool)) {
        return {pool.data() + extent.start, extent.count};
    }
};

inline void MachineFunction::clear() {
    auto clear_all = [](auto&... parts) { (parts.clear(), ...); };
    clear_all(blocks, loops, code, edges, incoming_edges, phi_registers, tables, recipes, constraints, fixed_operands,
              literals, layout, frame.objects);
    registers.assign(physical_count, {});
    has_vectors = false;
    frame = {.objects = std::move(frame.objects)};
}

} // namespace qbecc
