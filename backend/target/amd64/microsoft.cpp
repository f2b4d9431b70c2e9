// The Microsoft convention. Each argument has a position, and eight bytes of stack there; the first four travel in the
// position's register of one kind or the other instead. An aggregate of 1, 2, 4 or 8 bytes goes as an integer, and any
// other by the address of a copy.
#include <algorithm>

#include "target/amd64/amd64.hpp"

namespace qbecc::amd64 {
namespace {

constexpr unsigned register_positions = 4;
constexpr Register integer_arguments[register_positions] = {rcx, rdx, r8, r9};
constexpr Register float_arguments[register_positions] = {xmm(0), xmm(1), xmm(2), xmm(3)};

/// The one piece, without its place.
Piece classify(const AbiType& type, const AggregateShapes& shapes, Passing& passing) {
    if (!type.is_aggregate()) return {type.type};
    uint64_t size = shapes[type.aggregate].size;
    if (size <= 8 && std::has_single_bit(size))
        return {size == 8 ? Type::Long : Type::Word, {}, 0, static_cast<uint8_t>(size)};
    passing.kind = Passing::Kind::ByReference;
    return {Type::Long};
}

void place_argument(Piece piece, bool is_variadic, Passing& passing, CallLayout& layout) {
    piece.place = layout.take_stack(8, 8);
    if (layout.integer_count == register_positions) return passing.add(piece);
    unsigned position = layout.integer_count++;
    if (is_float(piece.type)) {
        passing.add({piece.type, {float_arguments[position]}});
        // A variadic callee saves only the integer registers.
        if (!is_variadic) return;
        piece.type = is_wide(piece.type) ? Type::Long : Type::Word;
    }
    piece.place = {integer_arguments[position]};
    passing.add(piece);
}

void assign(const CallTypes& call, CallLayout& layout) {
    Piece result = classify(call.result, call.shapes, layout.result);
    result.place = {is_float(result.type) ? xmm(0) : rax};
    if (layout.result.kind == Passing::Kind::ByReference)
        place_argument(result, false, layout.result, layout);
    else if (result.type != Type::None)
        layout.result.add(result);

    Passing* passing = layout.arguments.data();
    for (const AbiType& type : call.arguments) {
        if (type.is_environment)
            passing->add({type.type, {rax}});
        else
            place_argument(classify(type, call.shapes, *passing), call.is_variadic(), *passing, layout);
        ++passing;
    }
    layout.stack_size = std::max<uint64_t>(layout.stack_size, 8 * register_positions);
}

} // namespace

constinit const Convention microsoft{
    .assign = assign,
    .integer_arguments = integer_arguments,
    .float_arguments = float_arguments,
    .variadic = {},
    .returned_buffer = rax,
    .copy_alignment = 16,
};

} // namespace qbecc::amd64
