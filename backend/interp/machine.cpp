// Loading a module, and running it.
#include "interp/machine.hpp"

#include <algorithm>
#include <cstring>

namespace qbecc::interp {
namespace {

/// Without tail calls, each step takes a frame of the host's stack until the fuel runs out.
constexpr uint64_t most_fuel = 4 * Step::longest_run;

/// As the assembler decides: by the flags, or else by the name.
bool is_constant(const SymbolInfo& symbol) {
    if (!symbol.section_flags.empty()) return symbol.section_flags.find('w') == std::string_view::npos;
    return symbol.section == ".rodata" || symbol.section.starts_with(".rodata.");
}

} // namespace

Type type_of(const Scalar& scalar) { return static_cast<Type>(raw(Type::Word) + scalar.index()); }

uint64_t bits_as(Type type, const Scalar& scalar) {
    Type from = type_of(scalar);
    if (is_integer(from)) {
        uint64_t bits = from == Type::Word ? std::get<int32_t>(scalar) : std::get<int64_t>(scalar);
        return is_float(type) ? evaluate({Op::SignedToFloat, type, Type::Long}, bits) : bits & mask_of(type);
    }
    uint64_t bits = from == Type::Single ? bits_of(std::get<float>(scalar)) : bits_of(std::get<double>(scalar));
    if (type == from) return bits;
    Operation conversion{is_float(type) ? Op::FloatExtend : Op::FloatToSigned, type, from};
    return is_defined(conversion, bits) ? evaluate(conversion, bits) : sign_bit_of(type);
}

Scalar scalar_from(Type type, uint64_t bits) {
    switch (type) {
    case Type::Word: return static_cast<int32_t>(bits);
    case Type::Single: return as_single(bits);
    case Type::Double: return as_double(type, bits);
    default: return static_cast<int64_t>(bits);
    }
}

Machine::Machine(ModuleReader& reader, const RunOptions& options, RunResult& result)
    : step_limit_(options.step_limit), stack_(options.stack_limit), memory_room_(options.memory_limit), reader_(reader),
      module_(reader.module()), options_(options), result_(result), decoder_(module_, addresses_) {
    addresses_.assign(module_.symbols.size(), 0);
    routines_.assign(module_.symbols.size(), nullptr);
}

void Machine::load() {
    for (Symbol symbol : module_.symbols.indices()) {
        const SymbolInfo& info = module_.symbols[symbol];
        if (info.kind != SymbolKind::Data) {
            addresses_[symbol] = objects_.create(nullptr, 0, 16, {ObjectKind::Function, symbol, info.location});
            continue;
        }
        const Data& datum = module_.data[info.definition];
        addresses_[symbol] = create_data(datum.size, datum.alignment, {ObjectKind::Data, symbol, info.location});
    }
    for (const SymbolInfo& info : module_.symbols)
        if (info.kind == SymbolKind::Data) fill(module_.data[info.definition]);
}

/// The runtime's own data is not charged to the program.
uint64_t Machine::create_data(uint64_t size, uint32_t alignment, Origin origin) {
    uint64_t cost = origin.symbol == none<Symbol> || reader_.is_in_library(origin.location) ? 0 : size;
    bool fits = size <= Objects::largest_size && cost <= memory_room_;
    auto* bytes = static_cast<std::byte*>(fits ? std::calloc(size + 1, 1) : nullptr);
    if (!bytes) {
        Fault details =
            describe({0, static_cast<uint32_t>(std::min<uint64_t>(size, UINT32_MAX)), origin, none<Location>});
        if (!details.notes.empty()) details.place = details.notes[0].place;
        fail(Fault::Kind::MemoryLimit, "out of memory: no room for " + std::to_string(size) + " bytes of data",
             details);
    }
    memory_room_ -= cost;
    return objects_.create(bytes, size, alignment, origin);
}

void Machine::fill(const Data& datum) {
    std::byte* cursor = writable(addresses_[datum.symbol], datum.size).data();
    for (const DataItem& item : module_.items_of(datum)) {
        if (item.size == 0) continue;
        if (item.kind == DataItem::Kind::Bytes) std::memcpy(cursor, module_.bytes_of(item).data(), item.size);
        if (item.kind == DataItem::Kind::Address) {
            uint64_t address = addresses_[item.symbol] + item.offset;
            std::memcpy(cursor, &address, item.size);
        }
        cursor += item.size;
    }
    if (is_constant(module_.symbols[datum.symbol])) objects_.make_constant(addresses_[datum.symbol]);
}

uint64_t Machine::add_data(std::string_view bytes) {
    uint64_t address = create_data(bytes.size(), 16, {ObjectKind::Data});
    std::ranges::copy(std::as_bytes(std::span(bytes)), writable(address, bytes.size()).begin());
    return address;
}

const Routine& Machine::prepare(Symbol symbol) {
    const SymbolInfo& info = module_.symbols[symbol];
    Routine& routine = decoded_.emplace_back();
    routine.symbol = symbol;
    if (info.kind == SymbolKind::Undefined) {
        routine.service = service_named(info.name);
    } else {
        if (!reader_.parse_function(symbol, function_)) internal_error("a library function has errors");
        routine.is_built_in = reader_.is_in_library(info.location);
        decoder_.decode(function_, routine);
    }
    routines_[symbol] = &routine;
    return routine;
}

uint64_t Machine::invoke(Symbol symbol, std::span<const Scalar> arguments, Type result) {
    while (!frames_.empty()) pop_frame(none<Location>);
    constexpr Register callee = 1;
    constexpr Register outcome = 2;
    host_ = {};
    host_.is_built_in = true;
    host_.initial_registers = {0, addresses_[symbol], 0};
    Interface& call = host_.calls.emplace_back();
    call.result = {{result}, outcome};
    for (const Scalar& argument : arguments) {
        call.arguments.push_back({{type_of(argument)}, static_cast<Register>(host_.initial_registers.size())});
        host_.initial_registers.push_back(bits_as(type_of(argument), argument));
    }
    host_.register_count = host_.initial_registers.size();
    host_.steps = {{effect_handler(Op::Call), 0, callee}, {stop_handler()}};
    step_ = host_.steps.data();
    push_frame(host_, nullptr);

    for (const Step* step = host_.steps.data(); step; step = transfer(step, registers_)) {
        uint64_t taken = steps();
        fuel_ = std::min(most_fuel, step_limit_ - taken);
        granted_steps_ = taken + fuel_;
        if (fuel_ < step->cost) {
            reach(step);
            fail(Fault::Kind::StepLimit, "the limit of " + std::to_string(options_.step_limit) + " steps is used up");
        }
    }
    return registers_[outcome];
}

void Machine::lift_limits(uint64_t more_steps, uint64_t stack_bytes) {
    while (!frames_.empty()) pop_frame(none<Location>);
    stack_ = Stack(stack_bytes);
    step_limit_ = steps() + more_steps;
}

std::span<const std::byte> Machine::readable(uint64_t address, uint64_t size) {
    return {size == 0 ? nullptr : access<false>(step_, address, size), size};
}

std::span<std::byte> Machine::writable(uint64_t address, uint64_t size) {
    return {size == 0 ? nullptr : access<true>(step_, address, size), size};
}

void Machine::copy(uint64_t to, uint64_t from, uint64_t size) {
    if (size == 0) return;
    const std::byte* source = access<false>(step_, from, size);
    std::memmove(access<true>(step_, to, size), source, size);
}

} // namespace qbecc::interp
