// The four stages, and what they hand to one another. Only the first three can fail.
#pragma once

#include <optional>

#include "common/names.hpp"

namespace typerb {

struct Token {
    enum Kind { Name, Reserved, Integer, String, Newline, End };

    Kind kind; ///< signs are `Reserved`, like keywords
    std::string_view text;
    int64_t number = 0;  ///< of an integer
    std::string bytes{}; ///< of a string, with its escapes decoded
};

enum class Type { Nil, Integer, String };

/// A literal, a parameter or a call.
struct Expression {
    Token token;
    bool is_call = false;
    std::vector<Expression> arguments{};
};

struct Statement {
    std::string_view start;
    bool is_return = false;
    std::optional<Expression> value{}; ///< which only a return may lack
};

struct Parameter {
    std::string_view name;
    Type type;
};

struct Function {
    std::string_view name;
    sample::Names<Parameter> parameters{"parameter"};
    Type result = Type::Nil;
    std::vector<Statement> body{};
    std::string_view end{};
};

struct Program {
    sample::Names<Function> functions{"function"};
    std::string_view end{};
};

/// The last token is the `End`.
std::vector<Token> lex(std::string_view text);
Program parse(const std::vector<Token>& tokens);
void check(const Program& program);
std::string emit(const Program& program, const sample::SourceFile& source);

} // namespace typerb
