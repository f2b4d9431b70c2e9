// The module and its declarations. A variable is a datum, and the module's body is `main`.
#include "compiler.hpp"

namespace modula2 {

// MODULE name ; declarations [BEGIN statements] END name .
std::string Compiler::compile() {
    declare_standard_names();
    il_.line("dbgfile ", sample::il_string(source_.name()));
    scanner_.expect("MODULE");
    module_name_ = scanner_.expect_name();
    scanner_.expect(";");
    declarations();
    body();
    if (std::string_view name = scanner_.expect_name(); name != module_name_)
        refuse(Problem::Syntax, name, "expected the module's name, '", module_name_, "'");
    scanner_.expect(".");
    if (scanner_.peek().kind != Token::End) scanner_.unexpected("the end of the file");
    return il_.text();
}

void Compiler::declare_standard_names() {
    standard_names_ = {
        {"INTEGER", {Symbol::TypeName, {&integer_type}}},
        {"SHORTINT", {Symbol::TypeName, {&integer_type}}},
        {"LONGINT", {Symbol::TypeName, {&integer_type}}},
        {"CARDINAL", {Symbol::TypeName, {&cardinal_type}}},
        {"REAL", {Symbol::TypeName, {&real_type}}},
        {"LONGREAL", {Symbol::TypeName, {&real_type}}},
        {"BOOLEAN", {Symbol::TypeName, {&boolean_type}}},
        {"CHAR", {Symbol::TypeName, {&char_type}}},
        {"FALSE", {Symbol::Constant, Value::constant(&boolean_type, 0)}},
        {"TRUE", {Symbol::Constant, Value::constant(&boolean_type, 1)}},
        {"ORD", {Symbol::Conversion, {&cardinal_type}}},
        {"CHR", {Symbol::Conversion, {&char_type}}},
        {"FLOAT", {Symbol::Conversion, {&real_type}}},
        {"TRUNC", {Symbol::Conversion, {&integer_type}}},
    };
    for (const char* name : {"ABS", "BITSET", "CAP", "DEC", "EXCL", "HALT", "HIGH", "INC", "INCL", "MAX", "MIN", "NIL",
                             "ODD", "PROC", "SIZE", "VAL"})
        standard_names_.emplace(name, Symbol{Symbol::Unsupported});
}

void Compiler::declare(std::string_view name, Symbol symbol) {
    if (!names_.emplace(name, std::move(symbol)).second)
        refuse(Problem::DeclaredTwice, name, "'", name, "' is already declared");
}

Symbol& Compiler::look_up(std::string_view name) {
    if (names_.contains(name)) return names_.at(name);
    if (!standard_names_.contains(name)) refuse(Problem::Undeclared, name, "'", name, "' is not declared");
    Symbol& symbol = standard_names_.at(name);
    if (symbol.kind == Symbol::Unsupported) refuse(Problem::Unsupported, name, name, " is not supported");
    return symbol;
}

// {CONST {declaration ;} | TYPE {declaration ;} | VAR {declaration ;}}
void Compiler::declarations() {
    auto section = [&](std::string_view keyword, void (Compiler::*declaration)()) {
        if (!scanner_.accept(keyword)) return false;
        for (; scanner_.peek().kind == Token::Name; scanner_.expect(";")) (this->*declaration)();
        return true;
    };
    while (section("CONST", &Compiler::constant_declaration) || section("TYPE", &Compiler::type_declaration) ||
           section("VAR", &Compiler::variable_declaration)) {
    }
}

// name = [+ | -] literal
void Compiler::constant_declaration() {
    std::string_view name = scanner_.expect_name();
    scanner_.expect("=");
    std::string_view sign = scanner_.at("-") || scanner_.at("+") ? scanner_.take().text : "";
    Token first = scanner_.peek();
    bool is_literal = first.kind == Token::Whole || first.kind == Token::Real || first.kind == Token::Character ||
                      first.text == "TRUE" || first.text == "FALSE";
    Value value = expression();
    if (!is_literal || value.il.starts_with('%'))
        refuse(Problem::Unsupported, first.text, "a CONST that is not a literal is not supported");
    declare(name, {Symbol::Constant, sign.empty() ? value : apply_sign(sign, value)});
}

// name = type
void Compiler::type_declaration() {
    std::string_view name = scanner_.expect_name();
    scanner_.expect("=");
    declare(name, {Symbol::TypeName, {type(name)}});
}

// name {, name} : type
void Compiler::variable_declaration() {
    std::vector<std::string_view> names;
    do names.push_back(scanner_.expect_name());
    while (scanner_.accept(","));
    scanner_.expect(":");
    const Type* their_type = type("an enumeration");
    for (std::string_view name : names) {
        if (name == "ExitCode" && their_type->kind == Type::Real)
            refuse(Problem::MisusedName, name, "ExitCode cannot be REAL");
        std::string address = concat('$', module_name_, '_', name);
        il_.line("data ", address, " = { ", their_type->il(), " 0 }");
        declare(name, {Symbol::Variable, {their_type, address}});
    }
}

// name | ( name {, name} )
const Type* Compiler::type(std::string_view name_if_new) {
    if (scanner_.at("[")) refuse(Problem::Unsupported, scanner_.peek().text, "subranges are not supported");
    if (scanner_.accept("(")) {
        const Type* enumeration = &enumerations_.emplace_back(Type{name_if_new, Type::Enumeration});
        int64_t ordinal = 0;
        do declare(scanner_.expect_name(), {Symbol::Constant, Value::constant(enumeration, ordinal++)});
        while (scanner_.accept(","));
        scanner_.expect(")");
        return enumeration;
    }
    std::string_view name = scanner_.expect_name();
    const Symbol& symbol = look_up(name);
    if (symbol.kind != Symbol::TypeName) refuse(Problem::MisusedName, name, "'", name, "' is not a type");
    return symbol.value.type;
}

void Compiler::body() {
    il_.line("\nexport function w $main() {\n@start");
    mark_line();
    if (scanner_.accept("BEGIN")) statements();
    mark_line();
    scanner_.expect("END");
    auto exit_code = names_.find("ExitCode");
    bool has_exit_code = exit_code != names_.end() && exit_code->second.kind == Symbol::Variable;
    il_.instruction("ret ", has_exit_code ? load(exit_code->second).il : "0");
    il_.line("}");
}

} // namespace modula2
