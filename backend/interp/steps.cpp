// What each step does. Arithmetic is the shared evaluator's, compiled once for each operation and type.
#include <algorithm>
#include <cstring>

#include "interp/machine.hpp"

namespace qbecc::interp {
namespace {

[[gnu::always_inline]] inline const Step* proceed(const Step* step, uint64_t* registers, Machine& machine) {
    return step[1].run(step + 1, registers, machine);
}

/// The operations that IL can spell.
struct OperationList {
    std::array<Operation, 128> rows{};
    size_t size = 0;

    constexpr OperationList() {
        using enum Op;
        using enum Type;
        add(Copy, Long, Long);
        add(Truncate, Word, Long);
        add(FloatExtend, Double, Single);
        add(FloatTruncate, Single, Double);
        for (Type type : {Word, Long, Single, Double}) {
            for (Op op : {Add, Subtract, Multiply, Divide, Negate}) add(op, type, type);
            for (int condition = 0; condition <= static_cast<int>(Condition::FloatGreaterEqual); ++condition)
                if (is_float(static_cast<Condition>(condition)) == is_float(type)) add(Compare, Word, type, condition);
        }
        for (Type type : {Word, Long}) {
            for (Op op : {And, Or, Xor, ShiftLeft, ShiftRight, ShiftRightSigned}) add(op, type, type);
            for (Op op : {DivideUnsigned, Remainder, RemainderUnsigned}) add(op, type, type);
            for (int width = 1; width <= static_cast<int>(Width::Unsigned32); ++width) add(Extend, type, Word, width);
            for (Type real : {Single, Double}) {
                for (Op op : {FloatToSigned, FloatToUnsigned}) add(op, type, real);
                for (Op op : {SignedToFloat, UnsignedToFloat}) add(op, real, type);
            }
        }
    }
    constexpr void add(Op op, Type type, Type from, int detail = 0) {
        rows[size++] = {op, type, from, static_cast<uint8_t>(detail)};
    }
};
constexpr OperationList operations;

size_t position_of(Operation wanted) {
    for (size_t position = 0; position < operations.size; ++position) {
        auto [op, type, from, detail] = operations.rows[position];
        if (op == wanted.op && type == wanted.type && from == wanted.operand_type && detail == wanted.detail)
            return position;
    }
    internal_error("the interpreter met an operation that IL cannot spell");
}

/// A conversion that is out of range gives some value on every target, so it does here. A division is a fault.
[[gnu::cold]] uint64_t undefined_result(const Step* step, Machine& machine, Operation operation, uint64_t second) {
    if (has(operation.op, OpInfo::MayFault)) {
        machine.reach(step);
        if (second == 0) machine.fail(Fault::Kind::DivisionByZero, "division by zero");
        machine.fail(Fault::Kind::DivisionOverflow, "division overflows: the least integer is divided by -1");
    }
    return sign_bit_of(operation.type);
}

template <size_t Position> const Step* compute(const Step* step, uint64_t* registers, Machine& machine) {
    constexpr Operation operation = operations.rows[Position];
    uint64_t first = registers[step->first];
    uint64_t second = registers[step->second];
    registers[step->result] = is_defined(operation, first, second) ? evaluate(operation, first, second)
                                                                   : undefined_result(step, machine, operation, second);
    return proceed(step, registers, machine);
}

template <Type Index> const Step* add_scaled(const Step* step, uint64_t* registers, Machine& machine) {
    uint64_t index = as_signed(Index, registers[step->second]);
    registers[step->result] = registers[step->first] + index * step->number;
    return proceed(step, registers, machine);
}

template <Condition Test, Type Compared>
const Step* branch_if(const Step* step, uint64_t* registers, Machine& machine) {
    if (holds(Test, Compared, registers[step->first], registers[step->second]))
        return machine.transfer(step + step->number, registers);
    return machine.transfer(step + step->otherwise(), registers);
}

template <size_t Position> constexpr Handler branch_form() {
    constexpr Operation operation = operations.rows[Position];
    if constexpr (operation.op != Op::Compare)
        return nullptr;
    else
        return branch_if<static_cast<Condition>(operation.detail), operation.operand_type>;
}

struct Forms {
    Handler value;
    Handler branch;
};
constexpr auto forms = []<size_t... Positions>(std::index_sequence<Positions...>) {
    return std::array{Forms{compute<Positions>, branch_form<Positions>()}...};
}
(std::make_index_sequence<operations.size>());

/// Reads a `Stored`, and extends it as C would to an unsigned `Loaded`.
template <class Stored, class Loaded> const Step* load(const Step* step, uint64_t* registers, Machine& machine) {
    Stored value;
    std::memcpy(&value, machine.access<false>(step, registers[step->first] + step->number, sizeof value), sizeof value);
    registers[step->result] = static_cast<Loaded>(value);
    return proceed(step, registers, machine);
}

template <size_t Size> const Step* store(const Step* step, uint64_t* registers, Machine& machine) {
    std::memcpy(machine.access<true>(step, registers[step->first] + step->number, Size), &registers[step->second],
                Size);
    return proceed(step, registers, machine);
}

Handler load_handler(Type type, Width width) {
    bool is_long = is_wide(type);
    switch (width) {
    case Width::Signed8: return is_long ? load<int8_t, uint64_t> : load<int8_t, uint32_t>;
    case Width::Signed16: return is_long ? load<int16_t, uint64_t> : load<int16_t, uint32_t>;
    case Width::Signed32: return load<int32_t, uint64_t>;
    case Width::Unsigned8: return load<uint8_t, uint64_t>;
    case Width::Unsigned16: return load<uint16_t, uint64_t>;
    default: return size_of(width, type) == 8 ? load<uint64_t, uint64_t> : load<uint32_t, uint64_t>;
    }
}

const Step* blit(const Step* step, uint64_t* registers, Machine& machine) {
    machine.reach(step);
    machine.copy(registers[step->first], registers[step->second], static_cast<uint32_t>(step->number));
    return proceed(step, registers, machine);
}

const Step* allocate(const Step* step, uint64_t* registers, Machine& machine) {
    machine.reach(step);
    registers[step->result] = machine.allocate_slot(registers[step->first], 16, step->location);
    return proceed(step, registers, machine);
}

const Step* start_arguments(const Step* step, uint64_t* registers, Machine& machine) {
    machine.reach(step);
    machine.start_arguments(registers[step->first]);
    return proceed(step, registers, machine);
}

template <Type Wanted> const Step* next_argument(const Step* step, uint64_t* registers, Machine& machine) {
    machine.reach(step);
    registers[step->result] = machine.next_argument(registers[step->first], is_float(Wanted)) & mask_of(Wanted);
    return proceed(step, registers, machine);
}

const Step* jump(const Step* step, uint64_t* registers, Machine& machine) {
    return machine.transfer(step + step->number, registers);
}

const Step* stop(const Step*, uint64_t*, Machine&) { return nullptr; }

const Step* branch(const Step* step, uint64_t* registers, Machine& machine) {
    if (registers[step->first] != 0) return machine.transfer(step + step->number, registers);
    return machine.transfer(step + step->otherwise(), registers);
}

const Step* halt(const Step* step, uint64_t*, Machine& machine) {
    machine.reach(step);
    machine.fail(Fault::Kind::Halt, "hlt was reached");
}

} // namespace

Handler operation_handler(Operation operation) {
    bool keeps_bits = operation.op == Op::Copy || operation.op == Op::Cast;
    return forms[position_of(keeps_bits ? Operation{Op::Copy, Type::Long, Type::Long} : operation)].value;
}

Handler scaling_handler(Type index) { return index == Type::Word ? add_scaled<Type::Word> : add_scaled<Type::Long>; }

Handler branch_handler(Condition condition, Type type) {
    return forms[position_of({Op::Compare, Type::Word, type, static_cast<uint8_t>(condition)})].branch;
}

Handler effect_handler(Op op, Type type, Width width) {
    constexpr std::array<Handler, 4> stores{store<1>, store<2>, store<4>, store<8>};
    constexpr std::array<Handler, 4> arguments{next_argument<Type::Word>, next_argument<Type::Long>,
                                               next_argument<Type::Single>, next_argument<Type::Double>};
    switch (op) {
    case Op::Load: return load_handler(type, width);
    case Op::Store: return stores[std::countr_zero(size_of(width, type))];
    case Op::Blit: return blit;
    case Op::Allocate: return allocate;
    case Op::VaStart: return start_arguments;
    case Op::VaArg: return arguments[raw(type) - raw(Type::Word)];
    case Op::Call: return Machine::call;
    case Op::Jump: return jump;
    case Op::Branch: return branch;
    case Op::Return: return Machine::leave;
    case Op::Halt: return halt;
    default: internal_error("the interpreter met an instruction that IL cannot spell");
    }
}

Handler stop_handler() { return stop; }

} // namespace qbecc::interp
