// A function as the interpreter runs it: an array of steps over a frame of 64-bit registers.
//
// Each step holds the host function that performs it, which goes on to call that of the next step. A step that
// transfers control first pays for the run of steps at its target, and returns to the machine's loop once the fuel for
// that is gone. So the host's stack is bounded whether or not its compiler turns those calls into jumps.
#pragma once

#include <string>
#include <unordered_map>

#include "ir/evaluate.hpp"
#include "ir/function.hpp"
#include "ir/module.hpp"

namespace qbecc::interp {

class Machine;
struct Routine;
struct Step;

/// A position in a frame. A word or a single is kept zero-extended.
using Register = uint32_t;
constexpr Register discard_register = 0;

using Handler = const Step* (*)(const Step*, uint64_t* registers, Machine&);

struct Step {
    static constexpr uint32_t longest_run = 128;
    Handler run = nullptr;
    Register result = discard_register;
    Register first = discard_register;
    Register second = discard_register;
    int32_t number = 0; ///< an offset, a size, a call site, or the distance to a jump's target
    uint32_t cost = 0;  ///< the steps from here to the next transfer, inclusive
    Location location = none<Location>;

    /// A branch has no result, and keeps there the distance to its target for a false condition.
    int32_t otherwise() const { return static_cast<int32_t>(result); }
};

/// How a value crosses a call, at one end of it.
struct Passing {
    Type type = Type::None;
    Width width = Width::Full;
    bool is_environment = false;
    bool is_aggregate = false;
    uint8_t float_longs = 0; ///< bit n: long n of an aggregate travels as a float
    uint32_t size = 0;       ///< of an aggregate
    bool operator==(const Passing&) const = default;
};

/// In place of an offset within the object that the slots of a call share.
constexpr uint32_t unshared = UINT32_MAX;

struct Argument {
    Passing passing;
    Register where = discard_register; ///< for an aggregate, its address
    Location location = none<Location>;
    uint32_t shared_offset = unshared; ///< of the copy of an aggregate parameter
};

/// The values at one end of a call.
struct Interface {
    static constexpr uint32_t irregular = 0;
    std::vector<Argument> arguments;
    Argument result;
    /// Where both ends have one shape that is not `irregular`, each argument is simply its parameter.
    uint32_t shape = irregular;
};

/// A call remembers its latest callee, if all that passes between the two is whole registers.
struct CallSite : Interface {
    mutable uint64_t plain_address = 0;
    mutable const Routine* plain_callee = nullptr;
};

/// A slot that needs an address.
struct SlotPlan {
    Register address;
    uint32_t shared_offset;
    SlotInfo info;
};

/// The functions that the interpreter itself supplies: the runtime's system layer.
enum class Service : uint8_t { None, Read, Write, IsTerminal, Exit, Abort, Allocate, Release, BlockSize, External };

struct Routine {
    Symbol symbol = none<Symbol>;
    Service service = Service::None; ///< if it has one, it has nothing else
    bool is_built_in = false;
    bool is_variadic = false;
    Interface interface;
    std::vector<Step> steps;
    std::vector<CallSite> calls;
    std::vector<SlotPlan> slots;
    std::vector<uint64_t> initial_registers; ///< how a frame starts: constants, and zeros for unwritten slots
    uint32_t register_count = 0;
    uint32_t shared_size = 0;
};

/// Turns IR into routines, for one module.
class Decoder {
public:
    Decoder(const Module& module, const Pool<Symbol, uint64_t>& addresses);
    /// Changes `function` on the way.
    void decode(Function& function, Routine& routine);

private:
    friend class FunctionDecoder;
    Passing passing_of(const AbiType& type) const;
    uint32_t shape_of(std::span<const Argument> arguments);

    const Module& module_;
    const Pool<Symbol, uint64_t>& addresses_;
    Pool<Aggregate, uint16_t> integer_bytes_; ///< of the first sixteen, a bit each
    std::unordered_map<std::string, uint32_t> shapes_;
};

// The handlers.

/// From `Copy` to `UnsignedToFloat`.
Handler operation_handler(Operation operation);
/// Adds the second register, a signed integer of that type, times the step's number, to the first.
Handler scaling_handler(Type index);
/// Compares two registers, and branches.
Handler branch_handler(Condition condition, Type type);
/// From `Load` to `Halt`. `Branch` tests a register.
Handler effect_handler(Op op, Type type = Type::None, Width width = Width::Full);
/// Leaves the machine's loop.
Handler stop_handler();

} // namespace qbecc::interp
