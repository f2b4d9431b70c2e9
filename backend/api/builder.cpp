// The builder writes IL and lets the parser judge it, so there is one checker, and a built module has lines to show in
// diagnostics, dumps and debuggers. It looks only for the misuse that text could not show, such as a foreign handle.
#include "qbecc/builder.hpp"

#include <bit>
#include <deque>

#include "emit/il.hpp"
#include "ir/printer.hpp"
#include "parse/problem.hpp"

namespace qbecc::il {
namespace {

struct KindInfo {
    std::string_view name;
    std::string_view passed; ///< its spelling in a signature, if it has one
    std::string_view stored; ///< in data, types and stores
    std::string_view suffix; ///< of loads and extensions
    Type::Kind temporary;    ///< what holds it
};

constexpr KindInfo kinds[] = {
    {"Void", "", "", "", Type::Void},
    {"Word", "w", "w", "w", Type::Word},
    {"Long", "l", "l", "l", Type::Long},
    {"Single", "s", "s", "s", Type::Single},
    {"Double", "d", "d", "d", Type::Double},
    {"SignedByte", "sb", "b", "sb", Type::Word},
    {"UnsignedByte", "ub", "b", "ub", Type::Word},
    {"SignedHalf", "sh", "h", "sh", Type::Word},
    {"UnsignedHalf", "uh", "h", "uh", Type::Word},
    {"SignedWord", "w", "w", "sw", Type::Long},
    {"UnsignedWord", "w", "w", "uw", Type::Long},
    {"Environment", "env", "", "", Type::Long},
    {"Aggregate", "", "", "", Type::Long},
};

const KindInfo& info_of(Type type) { return kinds[type.kind < std::size(kinds) ? type.kind : Type::Void]; }
bool is_floating(Type type) { return type.kind == Type::Single || type.kind == Type::Double; }

/// A word is passed as a word, whatever it is loaded as.
Type::Kind holder_when_passed(Type type) { return info_of(type).passed == "w" ? Type::Word : info_of(type).temporary; }

template <class Enum, size_t Count> std::string_view name_in(const std::string_view (&names)[Count], Enum which) {
    return static_cast<size_t>(which) < Count ? names[static_cast<size_t>(which)] : "invalid";
}

std::string spell_name(std::string_view name) {
    Text text;
    write_il_name(name, text);
    return std::string(text.view());
}

std::string spell_string(std::string_view bytes) {
    Text text;
    write_il_string(bytes, text);
    return std::string(text.view());
}

std::string spell_constant(qbecc::Type type, uint64_t bits) {
    Text text;
    auto half = [](uint64_t part) { return static_cast<qbecc::Value>(static_cast<uint32_t>(part)); };
    print_constant(Inst::make(Op::Constant, type, half(bits), half(bits >> 32)), text);
    return std::string(text.view());
}

std::string spell_linkage(const Linkage& linkage) {
    std::string text = join(linkage.is_exported ? "export " : "", linkage.is_thread_local ? "thread " : "",
                            linkage.is_common ? "common " : "");
    if (!linkage.section.empty()) text += join("section ", spell_string(linkage.section), ' ');
    if (!linkage.section_flags.empty()) text += spell_string(linkage.section_flags) + ' ';
    return text;
}

} // namespace

struct FunctionState {
    struct Phi {
        std::string text;
        bool has_operands = false;
    };
    struct BlockText {
        std::vector<uint32_t> phis;
        std::string lines;
        bool has_ended = false;
    };
    static constexpr char phi_prefix = 'p';
    static constexpr char variable_prefix = 'v';

    ModuleState& module;
    std::string name;
    std::string header;
    Type result;
    std::string parameters{};
    std::string slots{};
    std::vector<BlockText> blocks{1};
    std::vector<Phi> phis{};
    uint32_t current = 0;
    uint32_t temporary_count = 0;
    bool is_variadic = false;

    void misuse(std::string_view what) const;

    Value temporary(Type type, char prefix = 't') { return numbered(type, prefix, ++temporary_count); }
    Value numbered(Type type, char prefix, size_t number) const {
        if (type.kind == Type::Void || type.kind > Type::Double)
            misuse(join("a temporary cannot be of type ", info_of(type).name));
        return {type.kind, join('%', prefix, number), this};
    }
    bool owns(const Value& value, char prefix) const { return value.owner_ == this && value.spelling_[1] == prefix; }
    size_t number_of(const Value& value) const { return std::stoul(value.spelling_.substr(2)); }

    std::string_view spell(const Value& value) const {
        if (value.spelling_.empty()) misuse("an operand is not a value");
        if (value.owner_ && value.owner_ != this) misuse("an operand belongs to another function");
        return value.spelling_;
    }

    /// A constant is untyped in IL, so only the builder can tell that it is of the wrong kind.
    std::string_view spell(const Value& value, Type wanted) const {
        Type::Kind holder = info_of(wanted).temporary;
        if (!value.owner_ && value.type_ != Type::Void && value.type_ != holder &&
            (is_floating(holder) || is_floating(value.type_)))
            misuse(join("a ", info_of(value.type_).name, " constant is used as a ", info_of(holder).name));
        return spell(value);
    }

    Block block(size_t number) const {
        Block handle;
        handle.owner_ = this;
        handle.number_ = static_cast<uint32_t>(number);
        return handle;
    }
    uint32_t number_of(Block handle) const {
        if (handle.owner_ == this && handle.number_ < blocks.size()) return handle.number_;
        misuse("a block is not one of this function's");
        return 0;
    }

    template <class... Pieces> void write(Pieces... pieces) {
        if (blocks[current].has_ended) return misuse(join("block ", current, " has an instruction after its jump"));
        blocks[current].lines += join('\t', pieces..., '\n');
    }
    template <class... Pieces> Value compute(Type type, Pieces... pieces) {
        Value result = temporary(type);
        write(spell(result), " =", info_of(type).passed, ' ', pieces...);
        return result;
    }
    template <class... Pieces> void end_block(Pieces... pieces) {
        write(pieces...);
        blocks[current].has_ended = true;
    }

    std::string spell(const std::vector<Argument>& arguments) const;
    Value call(Type result, const Value& callee, std::string_view arguments);
};

struct ModuleState {
    std::string name;
    std::string types{};
    uint32_t type_count = 0;
    std::deque<std::string> data{}; ///< each without its closing brace
    std::deque<FunctionState> functions{};
    std::string source_file{};
    std::vector<Diagnostic> misuses{};

    void misuse(std::string message) { misuses.push_back({.place = {.file = name}, .message = std::move(message)}); }

    Type add_type(uint32_t alignment, std::string_view body) {
        Type type(Type::Aggregate);
        type.owner_ = this;
        type.number_ = ++type_count;
        if ((alignment & (alignment - 1)) != 0) misuse("an alignment must be a power of two");
        types += join("type :t", type.number_, " = align ", std::max(alignment, 1U), " { ", body, "}\n");
        return type;
    }

    /// The type as `spelling` has it, or an aggregate's name.
    std::string spell(Type type, std::string_view KindInfo::*spelling, std::string_view use) {
        if (type.kind == Type::Aggregate && type.owner_ != this)
            misuse("an aggregate type is not one of this module's");
        return type.kind == Type::Aggregate ? join(":t", type.number_) : spell_scalar(type, spelling, use);
    }
    std::string spell_scalar(Type type, std::string_view KindInfo::*spelling, std::string_view use) {
        if ((info_of(type).*spelling).empty()) misuse(join(use, " cannot be of type ", info_of(type).name));
        return std::string(info_of(type).*spelling);
    }

    std::string spell(const std::vector<Member>& members) {
        std::string text;
        for (const Member& member : members)
            text += join(spell(member.type, &KindInfo::stored, "a member"), ' ', member.count, ", ");
        return text;
    }
};

void FunctionState::misuse(std::string_view what) const { module.misuse(join("in ", quote(name, "$"), ", ", what)); }

std::string FunctionState::spell(const std::vector<Argument>& arguments) const {
    std::string text;
    for (const auto& [type, value] : arguments) {
        std::string_view operand = spell(value, type);
        if (!operand.empty()) text += join(module.spell(type, &KindInfo::passed, "an argument"), ' ', operand, ", ");
    }
    return text;
}

Value FunctionState::call(Type result, const Value& callee, std::string_view arguments) {
    std::string text = join("call ", spell(callee, Type::Long), '(', arguments.substr(0, arguments.size() - 2), ')');
    if (result.kind == Type::Void) {
        write(text);
        return {};
    }
    Value value = temporary(holder_when_passed(result));
    write(spell(value), " =", module.spell(result, &KindInfo::passed, "a result"), ' ', text);
    return value;
}

// Values.

Value Value::of_word(int32_t number) { return {Type::Word, join(number)}; }
Value Value::of_long(int64_t number) { return {Type::Long, join(number)}; }
Value Value::of_single(float number) {
    return {Type::Single, spell_constant(qbecc::Type::Single, std::bit_cast<uint32_t>(number))};
}
Value Value::of_double(double number) {
    return {Type::Double, spell_constant(qbecc::Type::Double, std::bit_cast<uint64_t>(number))};
}
Value Value::global(std::string_view name, Access access) {
    return {Type::Long, join(prefix_of(static_cast<SymbolAccess>(raw(access) & 3)), spell_name(name))};
}

// Functions.

Value FunctionBuilder::parameter(Type type) {
    Value value = state_->temporary(holder_when_passed(type));
    state_->parameters += join(module_->spell(type, &KindInfo::passed, "a parameter"), ' ', state_->spell(value), ", ");
    return value;
}

void FunctionBuilder::make_variadic() { state_->is_variadic = true; }
Block FunctionBuilder::entry() const { return state_->block(0); }
Block FunctionBuilder::current_block() const { return state_->block(state_->current); }
void FunctionBuilder::move_to(Block block) { state_->current = state_->number_of(block); }

Block FunctionBuilder::add_block() {
    state_->blocks.emplace_back();
    return state_->block(state_->blocks.size() - 1);
}

Value FunctionBuilder::binary(Binary operation, const Value& left, const Value& right) {
    constexpr std::string_view names[] = {"add", "sub", "mul", "div", "udiv", "rem", "urem",
                                          "and", "or",  "xor", "shl", "shr",  "sar"};
    return state_->compute(left.type(), name_in(names, operation), ' ', state_->spell(left), ", ",
                           state_->spell(right, left.type()));
}

Value FunctionBuilder::negate(const Value& value) {
    return state_->compute(value.type(), "neg ", state_->spell(value));
}

Value FunctionBuilder::compare(Comparison comparison, const Value& left, const Value& right) {
    constexpr std::string_view names[] = {"eq",  "ne",  "slt", "sle", "sgt", "sge",
                                          "ult", "ule", "ugt", "uge", "o",   "uo"};
    std::string_view name = name_in(names, comparison);
    if (is_floating(left.type()) && name[0] == 's') name.remove_prefix(1);
    return state_->compute(Type::Word, 'c', name, info_of(left.type()).passed, ' ', state_->spell(left), ", ",
                           state_->spell(right, left.type()));
}

Value FunctionBuilder::extend(Type to, Type from, const Value& value) {
    if (info_of(from).suffix.size() != 2) state_->misuse(join("cannot extend from ", info_of(from).name));
    return state_->compute(to, "ext", info_of(from).suffix, ' ', state_->spell(value, Type::Word));
}

Value FunctionBuilder::convert(Type to, const Value& value, Sign sign) {
    Type from = value.type();
    char sign_letter = sign == Sign::Signed ? 's' : 'u';
    std::string name = "copy";
    if (is_floating(from) && !is_floating(to)) name = join(info_of(from).passed, "to", sign_letter, 'i');
    if (!is_floating(from) && is_floating(to)) name = join(sign_letter, info_of(from).passed, "tof");
    if (from.kind == Type::Word && to.kind == Type::Long) name = join("ext", sign_letter, 'w');
    if (from.kind == Type::Single && to.kind == Type::Double) name = "exts";
    if (from.kind == Type::Double && to.kind == Type::Single) name = "truncd";
    return state_->compute(to, name, ' ', state_->spell(value));
}

Value FunctionBuilder::cast(const Value& value) {
    constexpr Type::Kind same_width[] = {Type::Void, Type::Single, Type::Double, Type::Word, Type::Long};
    return state_->compute(same_width[info_of(value.type()).temporary], "cast ", state_->spell(value));
}

Value FunctionBuilder::slot(uint64_t size, unsigned alignment) {
    if (!std::has_single_bit(alignment) || alignment > 16)
        state_->misuse("a slot's alignment must be 1, 2, 4, 8 or 16");
    Value address = state_->temporary(Type::Long);
    state_->slots += join('\t', state_->spell(address), " =l alloc", std::max(alignment, 4U), ' ', size, '\n');
    return address;
}

Value FunctionBuilder::allocate(const Value& size) {
    return state_->compute(Type::Long, "alloc16 ", state_->spell(size, Type::Long));
}

Value FunctionBuilder::load(Type type, const Value& address) {
    return state_->compute(info_of(type).temporary, "load", module_->spell_scalar(type, &KindInfo::suffix, "a load"),
                           ' ', state_->spell(address, Type::Long));
}

void FunctionBuilder::store(Type type, const Value& value, const Value& address) {
    state_->write("store", module_->spell_scalar(type, &KindInfo::stored, "a store"), ' ', state_->spell(value, type),
                  ", ", state_->spell(address, Type::Long));
}

void FunctionBuilder::blit(const Value& source, const Value& destination, uint64_t size) {
    state_->write("blit ", state_->spell(source, Type::Long), ", ", state_->spell(destination, Type::Long), ", ", size);
}

Value FunctionBuilder::variable(Type type) { return state_->temporary(type, FunctionState::variable_prefix); }

void FunctionBuilder::assign(const Value& variable, const Value& value) {
    if (!state_->owns(variable, FunctionState::variable_prefix))
        return state_->misuse("only one of this function's variables can be assigned");
    state_->write(state_->spell(variable), " =", info_of(variable.type()).passed, " copy ",
                  state_->spell(value, variable.type()));
}

Value FunctionBuilder::phi(Type type) {
    Value value = state_->numbered(type, FunctionState::phi_prefix, state_->phis.size());
    state_->blocks[state_->current].phis.push_back(static_cast<uint32_t>(state_->phis.size()));
    state_->phis.push_back({join('\t', state_->spell(value), " =", info_of(type).passed, " phi")});
    return value;
}

void FunctionBuilder::add_incoming(const Value& phi, Block from, const Value& value) {
    if (!state_->owns(phi, FunctionState::phi_prefix) || state_->number_of(phi) >= state_->phis.size())
        return state_->misuse("only one of this function's phis can take incoming values");
    FunctionState::Phi& line = state_->phis[state_->number_of(phi)];
    line.text +=
        join(line.has_operands ? ", @b" : " @b", state_->number_of(from), ' ', state_->spell(value, phi.type()));
    line.has_operands = true;
}

Value FunctionBuilder::call(Type result, const Value& callee, const std::vector<Argument>& arguments) {
    return state_->call(result, callee, state_->spell(arguments));
}

Value FunctionBuilder::call_variadic(Type result, const Value& callee, const std::vector<Argument>& named,
                                     const std::vector<Argument>& rest) {
    return state_->call(result, callee, join(state_->spell(named), "..., ", state_->spell(rest)));
}

void FunctionBuilder::start_arguments(const Value& list) { state_->write("vastart ", state_->spell(list, Type::Long)); }

Value FunctionBuilder::next_argument(Type type, const Value& list) {
    return state_->compute(type, "vaarg ", state_->spell(list, Type::Long));
}

void FunctionBuilder::locate(uint32_t line, uint32_t column) { state_->write("dbgloc ", line, ", ", column); }
void FunctionBuilder::jump(Block target) { state_->end_block("jmp @b", state_->number_of(target)); }

void FunctionBuilder::branch(const Value& condition, Block if_nonzero, Block if_zero) {
    state_->end_block("jnz ", state_->spell(condition, Type::Word), ", @b", state_->number_of(if_nonzero), ", @b",
                      state_->number_of(if_zero));
}

void FunctionBuilder::ret() { state_->end_block("ret"); }
void FunctionBuilder::ret(const Value& value) { state_->end_block("ret ", state_->spell(value, state_->result)); }
void FunctionBuilder::halt() { state_->end_block("hlt"); }

// Data.

DataBuilder& DataBuilder::add(Type type, const Value& value) {
    if (value.owner_ || value.spelling_.empty())
        module_->misuse("data can hold only constants and addresses");
    else if (value.type_ != type.kind && (is_floating(type) || is_floating(value.type_)))
        module_->misuse(join("a ", info_of(value.type_).name, " constant is stored as a ", info_of(type).name));
    else
        *text_ += join(module_->spell_scalar(type, &KindInfo::stored, "a data item"), ' ', value.spelling_, ", ");
    return *this;
}

DataBuilder& DataBuilder::address(std::string_view name, int64_t offset) {
    *text_ += join("l $", spell_name(name), " + ", offset, ", ");
    return *this;
}

DataBuilder& DataBuilder::bytes(std::string_view content) {
    *text_ += join("b ", spell_string(content), ", ");
    return *this;
}

DataBuilder& DataBuilder::zeros(uint64_t count) {
    *text_ += join("z ", count, ", ");
    return *this;
}

// Modules.

ModuleBuilder::ModuleBuilder(std::string name) : module_(std::make_shared<ModuleState>()) {
    module_->name = std::move(name);
}

Type ModuleBuilder::structure(const std::vector<Member>& members, uint32_t alignment) {
    return module_->add_type(alignment, module_->spell(members));
}

Type ModuleBuilder::union_of(const std::vector<std::vector<Member>>& variants, uint32_t alignment) {
    std::string body;
    for (const std::vector<Member>& members : variants) body += join("{ ", module_->spell(members), "} ");
    return module_->add_type(alignment, body);
}

Type ModuleBuilder::opaque(uint64_t size, uint32_t alignment) { return module_->add_type(alignment, join(size, ' ')); }

DataBuilder ModuleBuilder::data(std::string_view name, const Linkage& linkage, uint32_t alignment) {
    module_->data.push_back(join(spell_linkage(linkage), "data $", spell_name(name), " = align ", alignment, " { "));
    return {module_, module_->data.back()};
}

FunctionBuilder ModuleBuilder::function(std::string_view name, Type result, const Linkage& linkage) {
    std::string type = result.kind == Type::Void ? "" : module_->spell(result, &KindInfo::passed, "a result") + ' ';
    std::string header = join(module_->source_file, spell_linkage(linkage), "function ", type, '$', spell_name(name));
    module_->functions.push_back({*module_, std::string(name), std::move(header), result});
    return {module_, module_->functions.back()};
}

void ModuleBuilder::set_source_file(std::string_view path) {
    module_->source_file = join("dbgfile ", spell_string(path), '\n');
}

BuiltModule ModuleBuilder::finish(const Options& options) const {
    Result result{false, module_->misuses};
    Source source{module_->name, module_->types};
    for (const std::string& datum : module_->data) source.text += datum + "}\n";
    for (const FunctionState& function : module_->functions) {
        std::string parameters = function.parameters + (function.is_variadic ? "..., " : "");
        source.text += join('\n', function.header, '(', parameters.substr(0, parameters.size() - 2), ") {\n");
        for (size_t i = 0; i < function.blocks.size(); ++i) {
            const FunctionState::BlockText& block = function.blocks[i];
            source.text += join("@b", i, '\n');
            for (uint32_t phi : block.phis) source.text += function.phis[phi].text + '\n';
            source.text += i == 0 ? function.slots + block.lines : block.lines;
            if (!block.has_ended)
                result.diagnostics.push_back(
                    {.place = {.file = module_->name},
                     .message = join("in ", quote(function.name, "$"), ", block ", i, " does not end in a jump")});
        }
        source.text += "}\n";
    }
    if (result.diagnostics.empty()) result = check({&source, 1}, options);
    if (!result) source.text.clear();
    return {std::move(result), std::move(source)};
}

} // namespace qbecc::il
