// Names and types. What passes here always gives valid IL.
#include "stages.hpp"

namespace typerb {
namespace {

using sample::fail;

const char* name_of(Type type) { return type == Type::Integer ? "Integer" : type == Type::String ? "String" : "nil"; }

class Checker {
public:
    explicit Checker(const Program& program) : program_(program) {
        puts_.parameters.define("text", {"text", Type::String});
    }

    void check_program() {
        for (const Function& function : program_.functions) check_function(function);
        if (!program_.functions.has("main")) fail(program_.end, "the program has no 'main'");
        const Function& main = program_.functions["main"];
        if (!main.parameters.empty() || main.result == Type::String)
            fail(main.name, "'main' takes no arguments, and returns an Integer or nothing");
    }

private:
    void check_function(const Function& function) {
        if (function.name == puts_.name) fail(function.name, "'puts' is built in");
        function_ = &function;
        bool has_returned = false;
        for (const Statement& statement : function.body) {
            if (has_returned) fail(statement.start, "this follows a return, and can never run");
            has_returned = statement.is_return;
            Type type = statement.value ? type_of(*statement.value) : Type::Nil;
            if (statement.is_return && type != function.result)
                fail(statement.start, "'", function.name, "' returns ", name_of(function.result), ", not ",
                     name_of(type));
        }
        if (!has_returned && function.result != Type::Nil)
            fail(function.end, "'", function.name, "' ends without returning its ", name_of(function.result));
    }

    Type type_of(const Expression& expression) {
        if (expression.token.kind == Token::Integer) return Type::Integer;
        if (expression.token.kind == Token::String) return Type::String;
        return expression.is_call ? type_of_call(expression) : function_->parameters[expression.token.text].type;
    }

    Type type_of_call(const Expression& call) {
        std::string_view name = call.token.text;
        const Function& callee = name == puts_.name ? puts_ : program_.functions[name];
        size_t count = callee.parameters.size();
        if (call.arguments.size() != count)
            fail(name, "'", name, "' takes ", count, count == 1 ? " argument" : " arguments", ", not ",
                 call.arguments.size());
        auto argument = call.arguments.begin();
        for (const Parameter& parameter : callee.parameters) {
            if (Type type = type_of(*argument); type != parameter.type)
                fail(argument->token.text, "'", name, "' takes ", name_of(parameter.type), ", not ", name_of(type));
            ++argument;
        }
        return callee.result;
    }

    const Program& program_;
    Function puts_{"puts"};
    const Function* function_ = nullptr;
};

} // namespace

void check(const Program& program) { Checker(program).check_program(); }

} // namespace typerb
