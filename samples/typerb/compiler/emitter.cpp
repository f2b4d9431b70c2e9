// A checked tree to IL. Every value is a long: an Integer is itself, a String is the address of its datum, and nil is
// zero. A function `f` is `$typerb.f`, so no name in a program can clash with one outside it.
#include "common/il_writer.hpp"
#include "stages.hpp"

namespace typerb {
namespace {

using sample::concat;

class Emitter {
public:
    explicit Emitter(const sample::SourceFile& source) : source_(source) {}

    std::string emit_program(const Program& program) {
        code_.line("dbgfile ", sample::il_string(source_.name()));
        for (const Function& function : program.functions) emit_function(function);
        return data_.text() + code_.text();
    }

private:
    void emit_function(const Function& function) {
        std::string parameters;
        for (const Parameter& parameter : function.parameters)
            parameters += concat(parameters.empty() ? "" : ", ", "l %", parameter.name);
        const char* linkage = function.name == "main" ? "export " : "";
        code_.line('\n', linkage, "function l $typerb.", function.name, '(', parameters, ") {\n@start");
        for (const Statement& statement : function.body) {
            code_.instruction("dbgloc ", source_.position_of(statement.start).line);
            std::string value = statement.value ? emit_value(*statement.value) : "0";
            if (statement.is_return) code_.instruction("ret ", value);
        }
        if (function.body.empty() || !function.body.back().is_return) code_.instruction("ret 0");
        code_.line("}");
    }

    std::string emit_value(const Expression& expression) {
        const Token& token = expression.token;
        if (token.kind == Token::Integer) return concat(token.number);
        if (token.kind == Token::String) return emit_string(token.bytes);
        if (!expression.is_call) return concat('%', token.text);
        std::string arguments;
        for (const Expression& argument : expression.arguments)
            arguments += concat(arguments.empty() ? "" : ", ", "l ", emit_value(argument));
        return code_.compute('l', "call $typerb.", token.text, '(', arguments, ')');
    }

    /// Equal literals share one datum.
    std::string emit_string(const std::string& bytes) {
        auto [entry, is_new] = strings_.emplace(bytes, concat("$string.", strings_.size()));
        if (is_new)
            data_.line("data ", entry->second, " = align 8 { l ", bytes.size(), ", b ", sample::il_string(bytes),
                       ", b 0 }");
        return entry->second;
    }

    const sample::SourceFile& source_;
    sample::IlWriter data_;
    sample::IlWriter code_;
    std::unordered_map<std::string, std::string> strings_; ///< from the bytes to their datum's name
};

} // namespace

std::string emit(const Program& program, const sample::SourceFile& source) {
    return Emitter(source).emit_program(program);
}

} // namespace typerb
