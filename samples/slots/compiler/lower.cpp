// Lowering, through qbecc's builder. A slot is an address, and every use of it is a load or a store.
#include <stdexcept>

#include "ir.hpp"

namespace slots {
namespace {

namespace il = qbecc::il;
using il::Value;

constexpr int64_t cell_size = 8;
constexpr il::Type::Kind cell = il::Type::Long;

class Lowering {
public:
    Lowering(const Function& function, const sample::SourceFile& source, il::ModuleBuilder& module)
        : function_(function), source_(source), out_(module.function(function_symbol(function.name), cell)) {}

    void lower() {
        for (const Slot& parameter : function_.parameters) addresses_[&parameter] = out_.parameter(il::Type::Long);
        std::vector<Value> places;
        for (int64_t cells : function_.places) places.push_back(out_.slot(cells * cell_size));
        for (const Slot& slot : function_.slots) addresses_[&slot] = places[slot.place];

        for (const Block& block : function_.blocks) blocks_[block.name] = out_.add_block();
        out_.jump(blocks_[function_.blocks.begin()->name]);
        for (const Block& block : function_.blocks) {
            out_.move_to(blocks_[block.name]);
            for (const Instruction& instruction : block.code) lower(instruction);
        }
    }

private:
    void lower(const Instruction& instruction) {
        auto [line, column] = source_.position_of(instruction.text);
        out_.locate(line, column);
        const std::vector<Operand>& operands = instruction.operands;
        const Operand& first = operands[0];
        switch (instruction.op) {
        case Op::New: return construct(first, read(operands[1]));
        case Op::Destroy: return destroy({first.slot});
        case Op::Set: return write(first, read(operands[1]));
        case Op::Add: return update(il::Binary::Add, first, operands[1]);
        case Op::Subtract: return update(il::Binary::Subtract, first, operands[1]);
        case Op::Multiply: return update(il::Binary::Multiply, first, operands[1]);
        case Op::Less: return write(first, out_.convert(cell, compare(il::Comparison::Less, first, read(operands[1]))));
        case Op::Get: return write(first, out_.load(cell, element(operands[1], operands[2])));
        case Op::Put: return out_.store(cell, read(operands[2]), element(first, operands[1]));
        case Op::Address: return write(first, addresses_[operands[1].slot]);
        case Op::Print: return print(read(first));
        case Op::Call: return write(first, call(operands[1], std::span(operands).subspan(2)));
        case Op::Jump: return take_edge(first);
        case Op::Branch: return branch(first, operands[1], operands[2]);
        case Op::Return: return leave(read(first), instruction.left_behind);
        }
    }

    Value read(const Operand& operand) {
        if (operand.kind == Operand::Number) return Value::of_long(operand.number);
        if (operand.kind == Operand::Constant) return out_.load(cell, Value::global(constant_symbol(operand.text)));
        return out_.load(cell, addresses_[operand.slot]);
    }

    void write(const Operand& operand, const Value& value) { out_.store(cell, value, addresses_[operand.slot]); }

    void update(il::Binary operation, const Operand& left, const Operand& right) {
        Value old = read(left);
        write(left, out_.binary(operation, old, read(right)));
    }

    Value compare(il::Comparison comparison, const Operand& left, const Value& right) {
        return out_.compare(comparison, read(left), right);
    }

    /// The address of a cell. An index that is out of range halts the program.
    Value element(const Operand& array, const Operand& index) {
        il::Block inside = out_.add_block();
        il::Block outside = out_.add_block();
        out_.branch(compare(il::Comparison::Below, index, Value::of_long(array.slot->type->cells)), inside, outside);
        out_.move_to(outside);
        out_.halt();
        out_.move_to(inside);
        Value offset = out_.binary(il::Binary::Multiply, read(index), Value::of_long(cell_size));
        return out_.binary(il::Binary::Add, addresses_[array.slot], offset);
    }

    void construct(const Operand& operand, const Value& value) {
        if (int64_t cells = operand.slot->type->cells; cells > 1)
            out_.call(il::Type::Long, Value::global("memset"),
                      {addresses_[operand.slot], Value::of_word(0), Value::of_long(cells * cell_size)});
        write(operand, value);
    }

    void destroy(const std::vector<Slot*>& slots) {
        for (const Slot* slot : slots)
            if (!slot->type->destructor.empty())
                out_.call(cell, Value::global(function_symbol(slot->type->destructor)), {addresses_[slot]});
    }

    void print(const Value& value) {
        out_.call_variadic(il::Type::Word, Value::global("printf"), {Value::global("format")}, {value});
    }

    Value call(const Operand& callee, std::span<const Operand> arguments) {
        std::vector<il::Argument> addresses;
        for (const Operand& argument : arguments) addresses.emplace_back(addresses_[argument.slot]);
        return out_.call(cell, Value::global(function_symbol(callee.text)), addresses);
    }

    void take_edge(const Operand& edge) {
        destroy(edge.left_behind);
        out_.jump(blocks_[edge.text]);
    }

    /// Each edge gets a block for its destructors. qbecc removes those that stay empty.
    void branch(const Operand& condition, const Operand& if_nonzero, const Operand& if_zero) {
        il::Block nonzero = out_.add_block();
        il::Block zero = out_.add_block();
        out_.branch(compare(il::Comparison::NotEqual, condition, Value::of_long(0)), nonzero, zero);
        out_.move_to(nonzero);
        take_edge(if_nonzero);
        out_.move_to(zero);
        take_edge(if_zero);
    }

    void leave(const Value& result, const std::vector<Slot*>& left_behind) {
        destroy(left_behind);
        out_.ret(result);
    }

    const Function& function_;
    const sample::SourceFile& source_;
    il::FunctionBuilder out_;
    std::unordered_map<const Slot*, Value> addresses_;
    std::unordered_map<std::string_view, il::Block> blocks_;
};

} // namespace

void lower(const Module& module, const sample::SourceFile& source, il::ModuleBuilder& builder) {
    builder.data("format").bytes("%lld\n").zeros(1);
    il::FunctionBuilder main = builder.function("main", il::Type::Word, {.is_exported = true});
    main.ret(main.convert(il::Type::Word, main.call(cell, Value::global(function_symbol("main")))));

    builder.set_source_file(source.name());
    for (const Function& function : module.functions) Lowering(function, source, builder).lower();
}

qbecc::Source finish(const il::ModuleBuilder& builder) {
    il::BuiltModule built = builder.finish();
    if (!built.result) throw std::logic_error("the lowering made bad IL:\n" + format_text(built.result.diagnostics));
    return std::move(built.source);
}

} // namespace slots
