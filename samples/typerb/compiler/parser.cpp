// Tokens to a tree.
#include "common/cursor.hpp"
#include "stages.hpp"

namespace typerb {
namespace {

class Parser {
public:
    explicit Parser(const std::vector<Token>& tokens) : next_(tokens.begin()) {}

    Program program() {
        Program program;
        for (skip_newlines(); next_->kind != Token::End; skip_newlines()) {
            expect("def");
            std::string_view name = expect_name();
            definition(program.functions.define(name, {name}));
        }
        program.end = next_->text;
        return program;
    }

private:
    // def name [( name : type, ... )] [: type]
    //   statement ...
    // end
    void definition(Function& function) {
        list([&] {
            std::string_view name = expect_name();
            expect(":");
            function.parameters.define(name, {name, type()});
        });
        if (accept(":")) function.result = type();
        for (end_line(); next_->text != "end"; end_line()) function.body.push_back(statement());
        function.end = next_++->text;
        end_line();
    }

    Type type() {
        if (accept("Integer")) return Type::Integer;
        if (accept("String")) return Type::String;
        unexpected("'Integer' or 'String'");
    }

    // return [expression] | expression
    Statement statement() {
        if (next_->kind == Token::End) unexpected("'end'");
        Statement statement{next_->text};
        statement.is_return = accept("return");
        if (!statement.is_return || next_->kind != Token::Newline) statement.value = expression();
        return statement;
    }

    // integer | string | name [( expression, ... )]
    Expression expression() {
        sample::Nesting nesting(depth_, next_->text);
        Token::Kind kind = next_->kind;
        if (kind != Token::Name && kind != Token::Integer && kind != Token::String) unexpected("an expression");
        Expression result{*next_++};
        if (kind == Token::Name) result.is_call = list([&] { result.arguments.push_back(expression()); });
        return result;
    }

    /// Reads a list in parentheses, if one is next.
    bool list(const auto& read_item) {
        if (!accept("(")) return false;
        if (accept(")")) return true;
        do read_item();
        while (accept(","));
        expect(")");
        return true;
    }

    bool accept(std::string_view text) {
        if (next_->text != text) return false;
        ++next_;
        return true;
    }

    void expect(std::string_view text) {
        if (!accept(text)) unexpected(sample::concat("'", text, "'"));
    }

    std::string_view expect_name() {
        if (next_->kind != Token::Name) unexpected("a name");
        return next_++->text;
    }

    void end_line() {
        if (next_->kind != Token::Newline && next_->kind != Token::End) unexpected("the end of the line");
        skip_newlines();
    }

    void skip_newlines() {
        while (next_->kind == Token::Newline) ++next_;
    }

    [[noreturn]] void unexpected(std::string_view wanted) const { sample::fail(next_->text, "expected ", wanted); }

    std::vector<Token>::const_iterator next_;
    int depth_ = 0;
};

} // namespace

Program parse(const std::vector<Token>& tokens) { return Parser(tokens).program(); }

} // namespace typerb
