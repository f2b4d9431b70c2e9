// One run of a program: its memory, its call stack and the loop that drives its steps. The call stack is data, so the
// depth of the program's recursion costs the host's stack nothing. A fault or an exit leaves by an exception.
#pragma once

#include "interp/memory.hpp"
#include "interp/routine.hpp"
#include "parse/reader.hpp"
#include "qbecc/interpreter.hpp"

namespace qbecc::interp {

struct Exit {
    int status;
};

Type type_of(const Scalar& scalar);
/// The bits of a scalar once it is converted to a type.
uint64_t bits_as(Type type, const Scalar& scalar);
Scalar scalar_from(Type type, uint64_t bits);

class Machine {
public:
    /// Output that `options` has no sink for goes to `result`.
    Machine(ModuleReader& reader, const RunOptions& options, RunResult& result);

    // For the host (machine.cpp).

    /// Gives each symbol its object.
    void load();
    /// A new datum with these contents. Returns its address.
    uint64_t add_data(std::string_view bytes);
    uint64_t address_of(Symbol symbol) const { return addresses_[symbol]; }
    const Routine& routine_of(Symbol symbol) { return routines_[symbol] ? *routines_[symbol] : prepare(symbol); }
    /// Runs a function to its end, on an empty stack.
    uint64_t invoke(Symbol symbol, std::span<const Scalar> arguments, Type result = Type::None);
    uint64_t steps() const { return granted_steps_ - fuel_; }
    void lift_limits(uint64_t more_steps, uint64_t stack_bytes);

    // For the steps.

    /// Says where the program is, for what follows to report.
    void reach(const Step* step) { step_ = step; }
    template <bool Writes> std::byte* access(const Step* step, uint64_t address, uint64_t size) {
        if (!objects_.holds<Writes>(address, size)) [[unlikely]]
            fail_access(step, address, size, Writes);
        return objects_.bytes_at(address);
    }
    /// Goes on at the start of a run of steps, or gives it back to the machine's loop.
    [[gnu::always_inline]] const Step* transfer(const Step* target, uint64_t* registers) {
        if (fuel_ < target->cost) [[unlikely]]
            return target;
        fuel_ -= target->cost;
        return target->run(target, registers, *this);
    }
    std::span<const std::byte> readable(uint64_t address, uint64_t size);
    std::span<std::byte> writable(uint64_t address, uint64_t size);
    void copy(uint64_t to, uint64_t from, uint64_t size);
    uint64_t allocate_slot(uint64_t size, uint32_t alignment, Location location, ObjectKind kind = ObjectKind::Slot);

    // Calls (calls.cpp).

    static const Step* call(const Step* step, uint64_t* registers, Machine& machine);
    static const Step* leave(const Step* step, uint64_t* registers, Machine& machine);
    void start_arguments(uint64_t list);
    uint64_t next_argument(uint64_t list, bool is_float);

    // Faults (faults.cpp).

    [[noreturn]] void fail(Fault::Kind kind, std::string message, Fault details = {}) const;

private:
    struct Frame {
        const Routine* routine = nullptr;
        const Step* call = nullptr; ///< in the frame before
        uint64_t* registers = nullptr;
        uint64_t stack_room = 0;          ///< before its registers were allocated
        size_t slot_count = 0;            ///< how many of `slots_` are older
        uint64_t* plain_result = nullptr; ///< the caller's register, if the result goes there as it is
        uint64_t shared_slots = 0;
        uint64_t variadic_arguments = 0;
    };
    /// Values on their way through a call whose two ends disagree.
    struct Transit {
        std::array<std::vector<uint64_t>, 2> longs; ///< integers, and floats
        std::array<size_t, 2> taken{};
        uint64_t environment = 0;
    };

    uint64_t create_data(uint64_t size, uint32_t alignment, Origin origin);
    void fill(const Data& datum);
    const Routine& prepare(Symbol symbol);
    void push_frame(const Routine& routine, const Step* call);
    void pop_frame(Location where);

    const Step* call_in_general(const CallSite& call);
    void open_slots(const Routine& callee);
    void return_in_general(const Step* step);
    const Routine& callee_at(uint64_t address);
    uint64_t place_parameter(const Argument& parameter);
    void pass_directly(const Interface& call, const uint64_t* from, const Interface& callee);
    void pass_by_class(const Interface& call, const uint64_t* from, const Routine& callee);
    void keep_variadic_arguments();
    void clear_transit();
    void send(const Passing& passing, uint64_t value);
    uint64_t take(bool is_float);
    /// An aggregate is written to `address`, which is then the result.
    uint64_t receive(const Passing& passing, uint64_t address = 0);

    // The system layer (services.cpp).

    static Service service_named(std::string_view name);
    void serve(const Routine& callee, const Interface& call);
    uint64_t perform(Service service);
    void call_external(Symbol symbol, const Interface& call);
    uint64_t read_input(std::span<std::byte> buffer);
    uint64_t write_output(uint32_t descriptor, std::span<const std::byte> bytes);
    uint64_t allocate_block(uint64_t size);
    const Object& heap_block(uint64_t address, std::string_view action) const;
    /// The innermost place that is the program's own.
    Origin program_origin() const;

    [[noreturn]] void fail_access(const Step* step, uint64_t address, uint64_t size, bool writes);
    [[noreturn]] void fail_call(uint64_t address) const;
    [[noreturn]] void fail_free(uint64_t address, std::string_view action) const;
    [[noreturn]] void fail_stack(uint64_t size) const;
    [[noreturn]] void fail_unknown(Symbol symbol) const;
    std::optional<Remains> identify(uint64_t address) const;
    Fault describe(const Remains& object) const;
    std::string name_of(Symbol symbol) const { return '$' + std::string(reader_.written_name(symbol)); }

    Objects objects_;
    uint64_t* registers_ = nullptr;
    const Step* step_ = nullptr;
    uint64_t fuel_ = 0; ///< the steps that are granted and not yet taken
    uint64_t granted_steps_ = 0;
    uint64_t step_limit_;
    std::vector<Frame> frames_;
    std::vector<uint64_t> slots_; ///< the addresses of the live stack objects
    Stack stack_;
    Transit transit_;
    uint64_t memory_room_;
    size_t input_position_ = 0;

    ModuleReader& reader_;
    const Module& module_;
    const RunOptions& options_;
    RunResult& result_;
    Pool<Symbol, uint64_t> addresses_;
    Pool<Symbol, const Routine*> routines_; ///< null until first called
    std::deque<Routine> decoded_;
    Routine host_; ///< the caller of what `invoke` runs
    Decoder decoder_;
    Function function_;
};

} // namespace qbecc::interp
