// The compiler is one recursive descent. Each function reads a construct, checks it and writes its IL there and then.
// There is no tree, and no attempt at good code: that is left to qbecc.
#pragma once

#include <deque>
#include <map>
#include <optional>

#include "common/il_writer.hpp"
#include "errors.hpp"
#include "scanner.hpp"

namespace modula2 {

using sample::concat;

/// Types are compared by address.
struct Type {
    enum Kind { Integer, Cardinal, Real, Enumeration };

    std::string_view name;
    Kind kind;

    bool is_whole() const { return kind == Integer || kind == Cardinal; }
    char il() const { return kind == Real ? 'd' : 'w'; }
};

inline constexpr Type integer_type{"INTEGER", Type::Integer};
inline constexpr Type cardinal_type{"CARDINAL", Type::Cardinal};
inline constexpr Type real_type{"REAL", Type::Real};
inline constexpr Type boolean_type{"BOOLEAN", Type::Enumeration};
inline constexpr Type char_type{"CHAR", Type::Enumeration};

/// The result of an expression.
struct Value {
    const Type* type = nullptr;
    std::string il{};                 ///< a temporary or a constant
    std::optional<int64_t> ordinal{}; ///< if it is a constant, and not a real one

    static Value constant(const Type* type, int64_t ordinal) { return {type, concat(ordinal), ordinal}; }
};

struct Symbol {
    enum Kind { Constant, Variable, LoopCounter, TypeName, Conversion, Unsupported };

    Kind kind;
    Value value{}; ///< of a variable, its address; of a type or a conversion, only the type
};

class Compiler {
public:
    explicit Compiler(const sample::SourceFile& source) : source_(source), scanner_(source.text()) {}

    std::string compile();

private:
    // declarations.cpp
    void declare_standard_names();
    void declare(std::string_view name, Symbol symbol);
    Symbol& look_up(std::string_view name);
    void declarations();
    void constant_declaration();
    void type_declaration();
    void variable_declaration();
    const Type* type(std::string_view name_if_new);
    void body();

    // statements.cpp
    void mark_line();
    void statements();
    void statement();
    Symbol& assignable_variable();
    void store(const Symbol& variable, const Value& value);
    void assignment();
    void condition(const std::string& if_false);
    void if_statement();
    void case_statement();
    void case_labels(const Value& selector, std::map<int64_t, int64_t>& taken, const std::string& arm);
    void while_statement();
    void repeat_statement();
    void loop_statement();
    void exit_statement();
    void for_statement();

    // expressions.cpp
    Value expression();
    Value expression_for(const Type* destination);
    int64_t ordinal_constant(const Type* type, Problem problem);
    Value simple_expression();
    Value term();
    Value factor();
    Value named_value();
    Value conversion(std::string_view name, const Type* result);
    Value load(const Symbol& variable);
    Value to_real(const Value& whole);
    Value apply_sign(std::string_view sign, const Value& operand);
    Value short_circuit(std::string_view sign, const Value& left, Value (Compiler::*read_right)());
    Value binary(std::string_view sign, Value left, Value right);

    const sample::SourceFile& source_;
    Scanner scanner_;
    sample::IlWriter il_;
    std::string_view module_name_;
    std::map<std::string_view, Symbol> standard_names_; ///< which the module's own may hide
    std::map<std::string_view, Symbol> names_;
    std::deque<Type> enumerations_;
    std::vector<std::string> loop_exits_; ///< the label after each open LOOP
    int depth_ = 0;
};

} // namespace modula2
