// Expressions, and the rules of their types.
#include "compiler.hpp"

namespace modula2 {
namespace {

/// An operator, and its instruction for each kind of operand. A comparison's lacks the letter of the type.
struct Operator {
    enum Level { Relation, Sum, Product };

    std::string_view sign;
    Level level;
    std::string_view if_signed;
    std::string_view if_unsigned;
    std::string_view if_real;
};

// clang-format off
constexpr Operator operators[] = {
    {"=",   Operator::Relation, "ceq",  "ceq",  "ceq"},
    {"#",   Operator::Relation, "cne",  "cne",  "cne"},
    {"<>",  Operator::Relation, "cne",  "cne",  "cne"},
    {"<",   Operator::Relation, "cslt", "cult", "clt"},
    {"<=",  Operator::Relation, "csle", "cule", "cle"},
    {">",   Operator::Relation, "csgt", "cugt", "cgt"},
    {">=",  Operator::Relation, "csge", "cuge", "cge"},
    {"+",   Operator::Sum,      "add",  "add",  "add"},
    {"-",   Operator::Sum,      "sub",  "sub",  "sub"},
    {"*",   Operator::Product,  "mul",  "mul",  "mul"},
    {"/",   Operator::Product,  "div",  "udiv", "div"},
    {"DIV", Operator::Product,  "div",  "udiv", ""},
    {"MOD", Operator::Product,  "rem",  "urem", ""},
};
// clang-format on

const Operator* find_operator(std::string_view sign) {
    for (const Operator& candidate : operators)
        if (candidate.sign == sign) return &candidate;
    return nullptr;
}

bool is_operator(const Token& token, Operator::Level level) {
    const Operator* found = find_operator(token.text);
    return found != nullptr && found->level == level;
}

Value whole_constant(int64_t number) {
    return Value::constant(number > INT32_MAX ? &cardinal_type : &integer_type, number);
}

/// A constant that is both an INTEGER and a CARDINAL takes the type that it meets.
void adapt(Value& value, const Type* type) {
    if (value.type->is_whole() && type->is_whole() && value.ordinal >= 0 && value.ordinal <= INT32_MAX)
        value.type = type;
}

[[noreturn]] void refuse_operand(std::string_view sign, const Type* type) {
    refuse(Problem::OperandType, sign, "'", sign, "' does not apply to ", type->name);
}

void require_boolean(std::string_view sign, const Value& operand) {
    if (operand.type != &boolean_type) refuse_operand(sign, operand.type);
}

} // namespace

// simple_expression [relation simple_expression]
Value Compiler::expression() {
    Value left = simple_expression();
    if (!is_operator(scanner_.peek(), Operator::Relation)) return left;
    std::string_view sign = scanner_.take().text;
    return binary(sign, left, simple_expression());
}

/// An expression that is to be assigned. A whole number may go to any numeric type.
Value Compiler::expression_for(const Type* destination) {
    std::string_view start = scanner_.peek().text;
    Value value = expression();
    if (value.type->is_whole() && destination->kind == Type::Real) return to_real(value);
    if (value.type != destination && !(value.type->is_whole() && destination->is_whole()))
        refuse(Problem::Assignment, start, value.type->name, " cannot be assigned to ", destination->name);
    return {destination, value.il};
}

int64_t Compiler::ordinal_constant(const Type* type, Problem problem) {
    std::string_view start = scanner_.peek().text;
    Value value = expression();
    adapt(value, type);
    if (!value.ordinal || value.type != type) refuse(problem, start, "expected a constant of type ", type->name);
    return *value.ordinal;
}

// term {(+ | - | OR) term}
Value Compiler::simple_expression() {
    Value value = term();
    while (is_operator(scanner_.peek(), Operator::Sum) || scanner_.at("OR")) {
        std::string_view sign = scanner_.take().text;
        value = find_operator(sign) ? binary(sign, value, term()) : short_circuit(sign, value, &Compiler::term);
    }
    return value;
}

// factor {(* | / | DIV | MOD | AND | &) factor}
Value Compiler::term() {
    Value value = factor();
    while (is_operator(scanner_.peek(), Operator::Product) || scanner_.at("AND") || scanner_.at("&")) {
        std::string_view sign = scanner_.take().text;
        value = find_operator(sign) ? binary(sign, value, factor()) : short_circuit(sign, value, &Compiler::factor);
    }
    return value;
}

// literal | name | name ( expression ) | ( expression ) | (+ | - | NOT | ~) factor
Value Compiler::factor() {
    std::string_view start = scanner_.peek().text;
    sample::Nesting nesting(depth_, start);
    switch (scanner_.peek().kind) {
    case Token::Whole: return whole_constant(scanner_.take().value);
    case Token::Real: return {&real_type, concat("d_", scanner_.take().text)};
    case Token::Character: return Value::constant(&char_type, scanner_.take().value);
    case Token::Name: return named_value();
    default: break;
    }
    if (scanner_.accept("-") || scanner_.accept("+")) return apply_sign(start, factor());
    if (scanner_.accept("NOT") || scanner_.accept("~")) {
        Value operand = factor();
        require_boolean(start, operand);
        return {&boolean_type, il_.compute('w', "xor ", operand.il, ", 1")};
    }
    if (!scanner_.accept("(")) scanner_.unexpected("an expression");
    Value value = expression();
    scanner_.expect(")");
    return value;
}

Value Compiler::named_value() {
    std::string_view name = scanner_.expect_name();
    const Symbol& symbol = look_up(name);
    switch (symbol.kind) {
    case Symbol::Constant: return symbol.value;
    case Symbol::Variable:
    case Symbol::LoopCounter: return load(symbol);
    case Symbol::Conversion: return conversion(name, symbol.value.type);
    default: refuse(Problem::MisusedName, name, "'", name, "' is not a value");
    }
}

/// ORD, CHR, FLOAT or TRUNC, told apart by the type of the result.
Value Compiler::conversion(std::string_view name, const Type* result) {
    scanner_.expect("(");
    Value operand = expression();
    scanner_.expect(")");
    bool is_real = operand.type->kind == Type::Real;
    if (result == &cardinal_type && !is_real) return {result, operand.il};
    if (result == &char_type && operand.type->is_whole()) return {result, il_.compute('w', "extub ", operand.il)};
    if (result == &real_type && operand.type->is_whole()) return to_real(operand);
    if (result == &integer_type && is_real) return {result, il_.compute('w', "dtosi ", operand.il)};
    refuse_operand(name, operand.type);
}

Value Compiler::load(const Symbol& variable) {
    const Type* type = variable.value.type;
    return {type, il_.compute(type->il(), "load", type->il(), ' ', variable.value.il)};
}

Value Compiler::to_real(const Value& whole) {
    return {&real_type, il_.compute('d', whole.type == &integer_type ? "swtof " : "uwtof ", whole.il)};
}

/// A negated constant is still one, as CONST, BY and the labels of CASE require.
Value Compiler::apply_sign(std::string_view sign, const Value& operand) {
    if (operand.type->kind == Type::Enumeration) refuse_operand(sign, operand.type);
    if (sign == "+") return operand;
    if (operand.ordinal && -*operand.ordinal < INT32_MIN)
        refuse(Problem::OperandType, sign, "this number is below the range of INTEGER");
    if (operand.ordinal) return whole_constant(-*operand.ordinal);
    if (operand.il.starts_with("d_-")) return {&real_type, concat("d_", operand.il.substr(3))};
    if (operand.il.starts_with("d_")) return {&real_type, concat("d_-", operand.il.substr(2))};
    const Type* type = operand.type->is_whole() ? &integer_type : &real_type;
    return {type, il_.compute(type->il(), "neg ", operand.il)};
}

/// The result is assigned twice, and qbecc makes the phi.
Value Compiler::short_circuit(std::string_view sign, const Value& left, Value (Compiler::*read_right)()) {
    require_boolean(sign, left);
    std::string result = il_.compute('w', "copy ", left.il);
    std::string undecided = il_.new_label("right");
    std::string end = il_.new_label("end");
    il_.instruction("jnz ", result, ", ", sign == "OR" ? end : undecided, ", ", sign == "OR" ? undecided : end);
    il_.line(undecided);
    Value right = (this->*read_right)();
    require_boolean(sign, right);
    il_.instruction(result, " =w copy ", right.il);
    il_.line(end);
    return {&boolean_type, result};
}

Value Compiler::binary(std::string_view sign, Value left, Value right) {
    const Operator& found = *find_operator(sign);
    adapt(left, right.type);
    adapt(right, left.type);
    const Type* type = left.type;
    char letter = type->il();
    if (left.type != right.type) {
        if (!left.type->is_whole() || !right.type->is_whole())
            refuse(Problem::OperandType, sign, "'", sign, "' cannot mix ", left.type->name, " and ", right.type->name);
        // An INTEGER and a CARDINAL meet as longs, which hold both.
        for (Value* operand : {&left, &right})
            operand->il = il_.compute('l', operand->type == &integer_type ? "extsw " : "extuw ", operand->il);
        type = &integer_type;
        letter = 'l';
    }

    std::string_view instruction = type->kind == Type::Real      ? found.if_real
                                   : type->kind == Type::Integer ? found.if_signed
                                                                 : found.if_unsigned;
    if (found.level == Operator::Relation)
        return {&boolean_type, il_.compute('w', instruction, letter, ' ', left.il, ", ", right.il)};
    if (instruction.empty() || type->kind == Type::Enumeration) refuse_operand(sign, type);
    return {type, il_.compute(letter, instruction, ' ', left.il, ", ", right.il)};
}

} // namespace modula2
