#include "codegen/lower/convention.hpp"

#include <algorithm>

#include "support/bits.hpp"

namespace qbecc {
namespace {

constexpr uint64_t described_bytes = 64;

AggregateShape scalar_shape(const Field& field) {
    if (!field.is_float) return {.size = field.size, .integer_bytes = low_mask(field.size), .integer_starts = 1};
    return {.size = field.size, .single_starts = field.size == 4, .double_starts = field.size == 8};
}

void add_field(AggregateShape& shape, const Field& field, const AggregateShape& element) {
    if (field.count == 0 || element.size == 0) return;
    shape.has_union |= element.has_union;
    shape.has_opaque |= element.has_opaque;
    uint64_t offset = field.offset;
    for (uint64_t i = 0; i < field.count && offset < described_bytes; ++i, offset += element.size) {
        shape.integer_bytes |= element.integer_bytes << offset;
        shape.integer_starts |= element.integer_starts << offset;
        shape.single_starts |= element.single_starts << offset;
        shape.double_starts |= element.double_starts << offset;
    }
}

} // namespace

// A type is defined before its use, so each shape is made from finished ones.
AggregateShapes shapes_of(const Module& module) {
    AggregateShapes shapes;
    for (const AggregateInfo& aggregate : module.aggregates) {
        AggregateShape shape{.size = aggregate.size,
                             .alignment = aggregate.alignment,
                             .has_union = aggregate.is_union,
                             .has_opaque = aggregate.is_opaque};
        uint64_t end = 0;
        uint64_t furthest = 0;
        for (const Field& field : module.fields_of(aggregate)) {
            AggregateShape element = field.aggregate == none<Aggregate> ? scalar_shape(field) : shapes[field.aggregate];
            add_field(shape, field, element);
            shape.has_padding |= element.has_padding || field.offset > end;
            end = field.offset + field.count * element.size;
            furthest = std::max(furthest, end);
        }
        shape.has_padding |= furthest < shape.size;
        shapes.add(shape);
    }
    return shapes;
}

ArgumentPlace CallLayout::take_stack(uint64_t size, uint32_t alignment) {
    uint64_t offset = align_up(stack_size, alignment);
    stack_size = offset + size;
    return {no_register, static_cast<uint32_t>(offset), static_cast<uint32_t>(size)};
}

} // namespace qbecc
