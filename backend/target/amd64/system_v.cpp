// The System V convention. An aggregate of up to sixteen bytes is cut into eightbytes; one that holds any integer goes
// in an integer register, and one of floats alone in a float register. If they do not all fit, the whole aggregate is
// copied to the stack, like a larger one.
#include <algorithm>

#include "target/amd64/amd64.hpp"

namespace qbecc::amd64 {
namespace {

constexpr Register integer_arguments[] = {rdi, rsi, rdx, rcx, r8, r9};
constexpr Register float_arguments[] = {xmm(0), xmm(1), xmm(2), xmm(3), xmm(4), xmm(5), xmm(6), xmm(7)};
constexpr Register integer_results[] = {rax, rdx};

/// The pieces, without places. False if the value must be in memory.
bool classify(const AbiType& type, const AggregateShapes& shapes, Passing& passing) {
    if (!type.is_aggregate()) {
        if (type.type != Type::None) passing.add({type.type});
        return true;
    }
    const AggregateShape& shape = shapes[type.aggregate];
    if (shape.size > 16 || shape.has_opaque) return false;
    for (uint8_t offset = 0; offset < shape.size; offset += 8) {
        auto size = static_cast<uint8_t>(std::min<uint64_t>(8, shape.size - offset));
        if ((shape.integer_bytes >> offset & 0xff) != 0)
            passing.add({size <= 4 ? Type::Word : Type::Long, {}, offset, size});
        else if (((shape.single_starts | shape.double_starts) >> offset & 0xff) != 0)
            passing.add({size == 8 ? Type::Double : Type::Single, {}, offset, size == 8 ? uint8_t{8} : uint8_t{4}});
    }
    return true;
}

/// Gives every piece a register, or none of them.
bool take_registers(Passing& passing, std::span<const Register> integers, unsigned& integer_count,
                    unsigned& float_count) {
    auto floats = static_cast<unsigned>(
        std::ranges::count_if(passing.pieces(), [](auto& piece) { return is_float(piece.type); }));
    if (integer_count + passing.count - floats > integers.size() || float_count + floats > std::size(float_arguments))
        return false;
    for (Piece& piece : std::span(passing.all_pieces.data(), passing.count))
        piece.place = {is_float(piece.type) ? float_arguments[float_count++] : integers[integer_count++]};
    return true;
}

void assign(const CallTypes& call, CallLayout& layout) {
    if (classify(call.result, call.shapes, layout.result)) {
        unsigned integer_count = 0;
        unsigned float_count = 0;
        take_registers(layout.result, integer_results, integer_count, float_count);
    } else {
        layout.result.kind = Passing::Kind::ByReference;
        layout.result.add({Type::Long, {integer_arguments[layout.integer_count++]}});
    }
    Passing* passing = layout.arguments.data();
    for (const AbiType& type : call.arguments) {
        if (type.is_environment) {
            passing->add({type.type, {rax}});
        } else if (!classify(type, call.shapes, *passing) ||
                   !take_registers(*passing, integer_arguments, layout.integer_count, layout.float_count)) {
            *passing = {type.is_aggregate() ? Passing::Kind::OnStack : Passing::Kind::Pieces};
            const AggregateShape shape = type.is_aggregate() ? call.shapes[type.aggregate] : AggregateShape{.size = 8};
            passing->add({type.type, layout.take_stack(shape.size, std::max(8U, shape.alignment))});
        }
        ++passing;
    }
}

constexpr VariadicList::Counter counters[] = {
    {.counter_field = 0, .base_field = 16, .first = 0, .limit = 48, .stride = 8, .base = 0},
    {.counter_field = 4, .base_field = 16, .first = 48, .limit = 176, .stride = 16, .base = 0},
};

} // namespace

constinit const Convention system_v{
    .assign = assign,
    .integer_arguments = integer_arguments,
    .float_arguments = float_arguments,
    .variadic = {.stack_field = 8, .counters = counters},
    .returned_buffer = rax,
    .float_count = rax,
};

} // namespace qbecc::amd64
