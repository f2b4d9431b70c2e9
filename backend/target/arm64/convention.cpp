// AAPCS64, whose rules are cited by number. An aggregate of one to four floats of one size has a float register for
// each. Any other of up to sixteen bytes goes in one or two integer registers, and a larger one by reference. What
// does not fit in the registers goes to the stack whole.
//
// Apple packs scalars and float aggregates on the stack at their own alignment, does not skip to an even register,
// and puts every variadic argument on the stack.
#include <algorithm>

#include "support/bits.hpp"
#include "target/arm64/arm64.hpp"

namespace qbecc::arm64 {
namespace {

constexpr unsigned register_count = 8;
constexpr Register integer_arguments[register_count] = {x(0), x(1), x(2), x(3), x(4), x(5), x(6), x(7)};
constexpr Register float_arguments[register_count] = {v(0), v(1), v(2), v(3), v(4), v(5), v(6), v(7)};
constexpr Register result_buffer = x(8);
constexpr Register environment = x(9);

/// The type of a homogeneous float aggregate's members, or `None`.
Type member_type(const AggregateShape& shape) {
    if (shape.integer_bytes != 0 || shape.has_opaque || shape.has_padding) return Type::None;
    if (shape.double_starts == 0 && shape.size <= 16) return Type::Single;
    return shape.single_starts == 0 && shape.size <= 32 ? Type::Double : Type::None;
}

/// The pieces, without places. They are all integers or all floats.
Passing classify(const AbiType& type, const AggregateShapes& shapes) {
    Passing passing;
    if (!type.is_aggregate()) {
        if (type.type != Type::None)
            passing.add({type.type, {}, 0, static_cast<uint8_t>(size_of(type.width, type.type))});
        return passing;
    }
    const AggregateShape& shape = shapes[type.aggregate];
    Type member = member_type(shape);
    if (member == Type::None && shape.size > 16) { // B.4
        passing.kind = Passing::Kind::ByReference;
        passing.add({Type::Long, {}, 0, 8});
        return passing;
    }
    uint8_t step = member == Type::Single ? 4 : 8;
    for (uint8_t offset = 0; offset < shape.size; offset += step) {
        auto size = static_cast<uint8_t>(std::min<uint64_t>(step, shape.size - offset));
        passing.add({member != Type::None ? member : size <= 4 ? Type::Word : Type::Long, {}, offset, size});
    }
    return passing;
}

/// Gives every piece a register, or none of them, and then no later argument of the kind gets one (C.3, C.13).
bool take_registers(Passing& passing, unsigned& taken) {
    if (taken + passing.count > register_count) {
        taken = register_count;
        return false;
    }
    for (Piece& piece : std::span(passing.all_pieces.data(), passing.count))
        piece.place = {(is_float(piece.type) ? float_arguments : integer_arguments)[taken++]};
    return true;
}

void take_stack(Passing& passing, CallLayout& layout, uint32_t alignment, bool is_packed) {
    const Piece& last = passing.pieces().back();
    uint32_t size = last.offset + last.size;
    uint32_t start =
        layout.take_stack(is_packed ? size : align_up(size, 8), is_packed ? last.size : alignment).stack_offset;
    for (Piece& piece : std::span(passing.all_pieces.data(), passing.count))
        piece.place = {no_register, start + piece.offset, is_packed ? piece.size : 8U};
}

template <bool IsApple> void assign(const CallTypes& call, CallLayout& layout) {
    layout.result = classify(call.result, call.shapes);
    if (unsigned taken = 0; layout.result.kind == Passing::Kind::Pieces)
        take_registers(layout.result, taken);
    else
        layout.result.all_pieces[0].place = {result_buffer};

    for (uint32_t number = 0; number < call.arguments.size(); ++number) {
        const AbiType& type = call.arguments[number];
        Passing& passing = layout.arguments[number] = classify(type, call.shapes);
        if (type.is_environment) passing.all_pieces[0].place = {environment};
        if (type.is_environment || passing.count == 0) continue;
        bool is_floats = is_float(passing.pieces()[0].type);
        bool is_opened = type.is_aggregate() && passing.kind == Passing::Kind::Pieces;
        uint32_t alignment = is_opened && call.shapes[type.aggregate].alignment >= 16 ? 16 : 8;                  // B.6
        if (!IsApple && !is_floats && alignment == 16) layout.integer_count = align_up(layout.integer_count, 2); // C.10
        if (IsApple && number >= call.named_count)
            take_stack(passing, layout, alignment, false);
        else if (!take_registers(passing, is_floats ? layout.float_count : layout.integer_count))
            take_stack(passing, layout, alignment, IsApple && (is_floats || !is_opened));
    }
}

// Each counter runs up to zero, from the top of its registers' area.
constexpr VariadicList::Counter counters[] = {
    {.counter_field = 24, .base_field = 8, .first = -64, .limit = 0, .stride = 8, .base = 64},
    {.counter_field = 28, .base_field = 16, .first = -128, .limit = 0, .stride = 16, .base = 192},
};

} // namespace

constinit const Convention standard_convention{
    .assign = assign<false>,
    .integer_arguments = integer_arguments,
    .float_arguments = float_arguments,
    .variadic = {.counters = counters},
};

constinit const Convention apple_convention{
    .assign = assign<true>,
    .integer_arguments = integer_arguments,
    .float_arguments = float_arguments,
    .variadic = {.uses_registers = false},
};

} // namespace qbecc::arm64
