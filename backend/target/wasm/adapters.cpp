#include "target/wasm/adapters.hpp"

#include <algorithm>

#include "support/bits.hpp"

namespace qbecc::wasm {
namespace {

constexpr uint32_t cell_size = 8;

/// Hands out the cells of the two rows in order.
class Cells {
public:
    /// Each row starts at an offset from the address in a local.
    struct Row {
        uint32_t local;
        uint32_t offset = 0;
    };

    Cells(Row integers, Row floats) : rows_{integers, floats} {}

    /// A word fills its cell, in case it is read as a long.
    void store(Code& code, Type type, uint32_t local) {
        Row cell = take(type);
        code.add("local.get", cell.local);
        code.add("local.get", local);
        if (type == Type::Word) code.add("i64.extend_i32_u");
        code.access(stores[is_integer(type) ? Type::Long : type], cell.offset);
    }

    void load(Code& code, Type type) {
        Row cell = take(type);
        code.add("local.get", cell.local);
        code.access(loads[type], cell.offset);
    }

    /// The addresses of the next integer and the next float, as two words.
    void push_addresses(Code& code, bool as_longs) const {
        for (Row row : rows_) {
            code.add("local.get", row.local);
            if (row.offset != 0) {
                code.word(row.offset);
                code.add("i32.add");
            }
            if (as_longs) code.add("i64.extend_i32_u");
        }
    }

private:
    Row take(Type type) {
        Row& row = rows_[is_float(type)];
        row.offset += cell_size;
        return {row.local, row.offset - cell_size};
    }

    std::array<Row, 2> rows_;
};

/// The caller's half, around `call`, which gets the rows. It leaves the results in them, or else on the operand stack.
template <class Call> Body caller_half(const FunctionType& type, bool passes_results_in_cells, Call call) {
    auto floats = static_cast<uint32_t>(std::ranges::count_if(type.parameters, [](Type of) { return is_float(of); }));
    uint32_t integer_bytes = cell_size * std::max<uint32_t>(type.parameters.size() - floats, most_results);
    uint32_t size = align_up(integer_bytes + cell_size * std::max(floats, most_results), stack_alignment);
    Body body(type);
    uint32_t frame = body.add_local(Type::Word);
    body.reserve_frame(frame, size);
    body.set_stack_pointer(frame);

    const Cells rows({frame}, {frame, integer_bytes});
    Cells arguments = rows;
    for (uint32_t i = 0; i < type.parameters.size(); ++i) arguments.store(body, type.parameters[i], i);
    call(body, rows);
    body.set_stack_pointer(frame, size);
    Cells results = rows;
    if (passes_results_in_cells)
        for (Type result : type.results) results.load(body, result);
    return body;
}

void load_parameters(Code& code, const FunctionType& definition, Cells cells) {
    for (size_t i = 0; i < definition.parameters.size() - definition.is_variadic; ++i)
        cells.load(code, definition.parameters[i]);
    if (!definition.is_variadic) return;
    cells.push_addresses(code, true);
    code.add("i64.const", 0, 32);
    code.add("i64.shl");
    code.add("i64.or");
}

void store_results(Body& body, const FunctionType& definition, Cells cells) {
    auto first = static_cast<uint32_t>(body.locals.size());
    for (Type result : definition.results) body.add_local(result);
    for (auto local = static_cast<uint32_t>(body.locals.size()); local-- > first;) body.add("local.set", local);
    for (uint32_t local = first; local < body.locals.size(); ++local) cells.store(body, body.locals[local], local);
}

} // namespace

Body direct_adapter(const FunctionType& call, const FunctionType& definition, uint32_t callee) {
    bool results_differ = call.results != definition.results;
    return caller_half(call, results_differ, [&](Body& body, Cells rows) {
        load_parameters(body, definition, rows);
        body.add("call", callee);
        if (results_differ) store_results(body, definition, rows);
    });
}

FunctionType entry_type() { return {{Type::Word, Type::Word}}; }

Body pointer_adapter(const FunctionType& call, uint32_t distance, uint32_t entry_type_index) {
    return caller_half(call, true, [&](Body& body, Cells rows) {
        rows.push_addresses(body, false);
        body.add("global.get", Callee);
        body.word(distance);
        body.add("i32.add");
        body.add("call_indirect", entry_type_index);
    });
}

Body pointer_entry(const FunctionType& definition, uint32_t type_index) {
    Body body(entry_type());
    const Cells rows({0}, {1});
    load_parameters(body, definition, rows);
    body.add("global.get", Callee);
    body.add("call_indirect", type_index);
    store_results(body, definition, rows);
    return body;
}

} // namespace qbecc::wasm
