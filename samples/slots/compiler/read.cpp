// The IR's text. Types, constants and slots are declared before their uses; functions and blocks may come after.
#include <algorithm>

#include "common/cursor.hpp"
#include "common/lines.hpp"
#include "ir.hpp"

namespace slots {
namespace {

using sample::fail;
using sample::Line;

constexpr int64_t most_cells = 1 << 20;

struct Form {
    std::string_view name;
    Op op;
    std::string_view operands; ///< `s` a slot, `v` any value, `b` a block, `f` a function and its arguments
};

constexpr Form forms[] = {
    {"new", Op::New, "sv"},      {"destroy", Op::Destroy, "s"},  {"set", Op::Set, "sv"},      {"add", Op::Add, "sv"},
    {"sub", Op::Subtract, "sv"}, {"mul", Op::Multiply, "sv"},    {"less", Op::Less, "sv"},    {"get", Op::Get, "ssv"},
    {"put", Op::Put, "svv"},     {"address", Op::Address, "ss"}, {"print", Op::Print, "v"},   {"call", Op::Call, "sf"},
    {"jump", Op::Jump, "b"},     {"branch", Op::Branch, "vbb"},  {"return", Op::Return, "v"},
};

class Reader {
public:
    Module read(std::string_view text) {
        module_.types.define("int", {"int"});
        for (Line& line : Line::split(text, '#')) {
            read_line(line);
            line.expect_end();
        }
        if (!module_.functions.has("main")) fail(text.substr(text.size()), "there is no function named 'main'");
        check_callers();
        return std::move(module_);
    }

private:
    void read_line(Line& line) {
        if (line.accept("type")) return read_type(line);
        if (line.accept("constant")) return read_constant(line);
        if (line.accept("function")) return read_function(line);
        if (function_ == nullptr) fail(line.peek(), "expected 'type', 'constant' or 'function'");
        if (line.accept("slot")) return read_slot(line, function_->slots);
        if (line.accept("block")) return read_block(line);
        if (block_ == nullptr) fail(line.peek(), "expected 'slot' or 'block'");
        block_->code.push_back(read_instruction(line));
    }

    // type NAME [cells COUNT] [destructor FUNCTION]
    void read_type(Line& line) {
        Type type{line.name()};
        if (line.accept("cells")) type.cells = line.number(1, most_cells);
        if (line.accept("destructor")) type.destructor = line.name();
        module_.types.define(type.name, type);
    }

    // constant NAME = FUNCTION
    void read_constant(Line& line) {
        std::string_view name = line.name();
        line.expect("=");
        module_.constants.define(name, {name, line.name()});
    }

    // function NAME ( NAME : TYPE, ... )
    void read_function(Line& line) {
        std::string_view name = line.name();
        function_ = &module_.functions.define(name, {name});
        block_ = nullptr;
        read_list(line, [&] { read_slot(line, function_->parameters); });
    }

    // NAME : TYPE
    void read_slot(Line& line, sample::Names<Slot>& table) {
        std::string_view name = line.name();
        if (function_->parameters.has(name)) fail(name, "'", name, "' is already a parameter");
        line.expect(":");
        table.define(name, {name, &module_.types[line.name()]});
    }

    // block NAME ( SLOT, ... )
    void read_block(Line& line) {
        std::string_view name = line.name();
        block_ = &function_->blocks.define(name, {name});
        read_list(line, [&] {
            std::string_view word = line.name();
            Slot* slot = &function_->slots[word];
            if (std::count(block_->alive.begin(), block_->alive.end(), slot) != 0)
                fail(word, "'", word, "' is listed twice");
            block_->alive.push_back(slot);
        });
    }

    Instruction read_instruction(Line& line) {
        std::string_view name = line.name();
        auto form = std::find_if(std::begin(forms), std::end(forms), [&](auto& each) { return each.name == name; });
        if (form == std::end(forms)) fail(name, "there is no instruction named '", name, "'");
        Instruction instruction{form->op, name};
        std::vector<Operand>& operands = instruction.operands;
        for (char kind : form->operands) {
            if (!operands.empty()) line.expect(",");
            if (kind == 's') operands.push_back(read_slot_operand(line));
            if (kind == 'v') operands.push_back(read_value(line));
            if (kind == 'b') operands.push_back({Operand::BlockName, line.name()});
            if (kind == 'f') {
                operands.push_back({Operand::FunctionName, line.name()});
                read_list(line, [&] { operands.push_back(read_slot_operand(line)); });
            }
        }
        return instruction;
    }

    Operand read_slot_operand(Line& line) {
        std::string_view name = line.name();
        return {Operand::SlotName, name, 0,
                &(function_->parameters.has(name) ? function_->parameters : function_->slots)[name]};
    }

    Operand read_value(Line& line) {
        std::string_view word = line.peek();
        if (line.at_end() || word[0] == '-' || sample::is_digit(word[0])) return {Operand::Number, word, line.number()};
        if (function_->slots.has(word) || function_->parameters.has(word) || !module_.constants.has(word))
            return read_slot_operand(line);
        return {Operand::Constant, line.name()};
    }

    static void read_list(Line& line, const auto& read_item) {
        line.expect("(");
        if (line.accept(")")) return;
        do read_item();
        while (line.accept(","));
        line.expect(")");
    }

    /// Whatever calls a function must lend it slots of its parameters' types.
    void check_callers() const {
        check_call(module_.functions["main"].name, {});
        for (const Constant& constant : module_.constants) check_call(constant.function, {});
        for (const Type& type : module_.types)
            if (!type.destructor.empty()) check_call(type.destructor, {&type});
        for (const Function& function : module_.functions)
            for (const Block& block : function.blocks)
                for (const Instruction& instruction : block.code)
                    if (instruction.op == Op::Call) check_call(instruction);
    }

    void check_call(const Instruction& call) const {
        std::vector<const Type*> arguments;
        for (const Operand& argument : std::span(call.operands).subspan(2)) arguments.push_back(argument.slot->type);
        check_call(call.operands[1].text, arguments);
    }

    void check_call(std::string_view callee, const std::vector<const Type*>& arguments) const {
        std::vector<const Type*> parameters;
        for (const Slot& parameter : module_.functions[callee].parameters) parameters.push_back(parameter.type);
        if (parameters != arguments)
            fail(callee, "'", callee, "' takes (", spell(parameters), "), but is given (", spell(arguments), ")");
    }

    static std::string spell(const std::vector<const Type*>& types) {
        std::string text;
        for (const Type* type : types) text += sample::concat(text.empty() ? "" : ", ", type->name);
        return text;
    }

    Module module_;
    Function* function_ = nullptr;
    Block* block_ = nullptr;
};

} // namespace

Module read(std::string_view text) { return Reader().read(text); }

} // namespace slots
