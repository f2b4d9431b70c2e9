// The LP64D convention, which the two psABIs state alike.
//
// A named float takes a float register while there is one. So does a structure that flattens to one or two floats, or
// to a float and an integer, if all its parts find registers. Everything else travels as integers: up to sixteen bytes
// in two registers, or a register and the stack, or the stack alone; anything larger by reference. A result travels as
// a first argument would.
#include <algorithm>

#include "target/risc/risc.hpp"

namespace qbecc::risc {
namespace {

constexpr uint64_t largest_by_value = 16;
/// A shape describes no more. Two scalars cannot fill it, as a value is aligned to 16 at most.
constexpr uint64_t largest_flattened = 64;

Piece integer_piece(unsigned offset, uint64_t size) {
    return {size <= 4 ? Type::Word : Type::Long, {}, static_cast<uint8_t>(offset), static_cast<uint8_t>(size)};
}

class Assigner {
public:
    Assigner(const Processor& processor, const AggregateShapes& shapes, CallLayout& layout)
        : processor_(processor), shapes_(shapes), layout_(layout) {}

    Passing pass(const AbiType& type, bool is_named) {
        Passing passing;
        if (type.is_environment) {
            passing.add({type.type, {processor_.environment}});
        } else if (!type.is_aggregate()) {
            if (type.type != Type::None) passing.add(scalar(type.type, is_named));
        } else if (const AggregateShape& shape = shapes_[type.aggregate]; !is_named || !flatten(shape, passing)) {
            pass_as_integers(shape, is_named, passing);
        }
        return passing;
    }

private:
    unsigned integers_left() const { return processor_.integer_arguments.size() - layout_.integer_count; }
    unsigned floats_left() const { return processor_.float_arguments.size() - layout_.float_count; }
    ArgumentPlace take_float() { return {processor_.float_arguments[layout_.float_count++]}; }
    ArgumentPlace take_integer(uint32_t alignment = 8) {
        if (integers_left() == 0) return layout_.take_stack(8, alignment);
        return {processor_.integer_arguments[layout_.integer_count++]};
    }

    Piece scalar(Type type, bool is_named) {
        if (is_float(type) && is_named && floats_left() != 0) return {type, take_float()};
        ArgumentPlace place = take_integer();
        return {place.is_on_stack() ? type : is_wide(type) ? Type::Long : Type::Word, place};
    }

    bool flatten(const AggregateShape& shape, Passing& passing) {
        auto floats = static_cast<unsigned>(std::popcount(shape.single_starts | shape.double_starts));
        auto integers = static_cast<unsigned>(std::popcount(shape.integer_starts));
        if (shape.has_union || shape.has_opaque || shape.size > largest_flattened) return false;
        if (floats == 0 || floats + integers > 2 || floats > floats_left() || integers > integers_left()) return false;
        for (uint64_t left = shape.single_starts | shape.double_starts | shape.integer_starts; left != 0;
             left &= left - 1) {
            auto offset = static_cast<uint8_t>(std::countr_zero(left));
            Piece piece = integer_piece(offset, std::popcount(shape.integer_bytes));
            if ((shape.single_starts >> offset & 1) != 0) piece = {Type::Single, {}, offset, 4};
            if ((shape.double_starts >> offset & 1) != 0) piece = {Type::Double, {}, offset, 8};
            piece.place = is_float(piece.type) ? take_float() : take_integer();
            passing.add(piece);
        }
        return true;
    }

    void pass_as_integers(const AggregateShape& shape, bool is_named, Passing& passing) {
        if (shape.size > largest_by_value) {
            passing.kind = Passing::Kind::ByReference;
            return passing.add({Type::Long, take_integer()});
        }
        bool is_pair_aligned = shape.alignment > 8 && shape.size != 0;
        if (is_pair_aligned && !is_named) layout_.integer_count = align_up(layout_.integer_count, 2);
        for (unsigned offset = 0; offset < shape.size; offset += 8) {
            Piece piece = integer_piece(offset, std::min<uint64_t>(8, shape.size - offset));
            piece.place = take_integer(offset == 0 && is_pair_aligned ? 16 : 8);
            passing.add(piece);
        }
    }

    const Processor& processor_;
    const AggregateShapes& shapes_;
    CallLayout& layout_;
};

} // namespace

void assign_arguments(const Processor& processor, const CallTypes& call, CallLayout& layout) {
    Assigner assigner(processor, call.shapes, layout);
    layout.result = assigner.pass(call.result, true);
    if (layout.result.kind != Passing::Kind::ByReference) layout.integer_count = layout.float_count = 0;
    for (uint32_t i = 0; i < call.arguments.size(); ++i)
        layout.arguments[i] = assigner.pass(call.arguments[i], i < call.named_count);
}

} // namespace qbecc::risc
