#include <new>

#include "parse/problem.hpp"
#include "qbecc/compiler.hpp"
#include "qbecc/qbecc.h"

struct qbecc_compiler {
    qbecc::Options options;
    std::vector<qbecc::Source> sources;
    std::string output;
    std::string diagnostics;
    std::string diagnostics_json;
    bool is_out_of_memory = false;
};

namespace qbecc {
namespace {

Result refusal(std::string message) { return {false, {{.message = std::move(message)}}}; }

/// Runs `work`, which gives a `Result`, and keeps its texts.
template <class Work> int attempt(qbecc_compiler* compiler, Work work) {
    if (!compiler) return 0;
    compiler->output.clear();
    compiler->is_out_of_memory = false;
    try {
        Result result = work();
        compiler->diagnostics = format_text(result.diagnostics);
        compiler->diagnostics_json = format_json(result.diagnostics);
        if (result) return 1;
    } catch (const std::exception&) {
        compiler->is_out_of_memory = true;
    }
    compiler->output.clear();
    return 0;
}

Result set_option(Options& options, std::string_view name, std::string_view value) {
    constexpr std::pair<std::string_view, bool Options::*> switches[] = {
        {"debug", &Options::debug_lines}, {"frame-pointer", &Options::keep_frame_pointer},
        {"warnings", &Options::warnings}, {"warnings-are-errors", &Options::warnings_are_errors},
        {"verify", &Options::verify},
    };
    constexpr std::pair<std::string_view, Linking> linkings[] = {
        {"executable", Linking::Executable}, {"fixed", Linking::FixedExecutable}, {"shared", Linking::SharedLibrary}};
    unsigned number = 0;
    const char* end = value.data() + value.size();
    bool is_number = std::from_chars(value.data(), end, number) == std::from_chars_result{end, {}};
    auto set_if = [&](bool is_valid, auto& field, auto chosen) {
        if (is_valid) field = chosen;
        return is_valid ? Result{true, {}} : refusal(join("invalid value ", quote(value), " for ", quote(name)));
    };
    if (name == "target") return set_if(!resolve_target(value).triple.empty(), options.target, value);
    if (name == "level") return set_if(is_number && number <= 2, options.level, static_cast<Level>(number % 3));
    if (name == "threads") return set_if(is_number && number > 0, options.threads, number);
    if (name == "error-limit") return set_if(is_number, options.error_limit, number);
    if (name == "linking") {
        for (auto [word, linking] : linkings)
            if (word == value) return set_if(true, options.linking, linking);
        return set_if(false, options.linking, Linking{});
    }
    for (auto [word, field] : switches)
        if (word == name) return set_if(is_number && number <= 1, options.*field, number == 1);
    return refusal(join("unknown option ", quote(name)));
}

} // namespace
} // namespace qbecc

using namespace qbecc;

qbecc_compiler* qbecc_create() { return new (std::nothrow) qbecc_compiler; }

void qbecc_destroy(qbecc_compiler* compiler) { delete compiler; }

int qbecc_set_option(qbecc_compiler* compiler, const char* name, const char* value) {
    return attempt(compiler, [&] { return set_option(compiler->options, name ? name : "", value ? value : ""); });
}

int qbecc_add_source(qbecc_compiler* compiler, const char* name, const char* text, size_t size) {
    return attempt(compiler, [&] {
        if (!name || (!text && size != 0)) return refusal("a source needs a name and a text");
        compiler->sources.push_back({name, size == 0 ? std::string() : std::string(text, size)});
        return Result{true, {}};
    });
}

void qbecc_clear_sources(qbecc_compiler* compiler) {
    if (compiler) compiler->sources.clear();
}

int qbecc_check(qbecc_compiler* compiler) {
    return attempt(compiler, [&] { return check(compiler->sources, compiler->options); });
}

int qbecc_compile(qbecc_compiler* compiler) {
    return attempt(compiler,
                   [&] { return compile(compiler->sources, compiler->options, append_to(compiler->output)); });
}

int qbecc_emit_il(qbecc_compiler* compiler) {
    return attempt(compiler,
                   [&] { return emit_il(compiler->sources, compiler->options, append_to(compiler->output)); });
}

const char* qbecc_output(const qbecc_compiler* compiler, size_t* size) {
    if (size) *size = compiler ? compiler->output.size() : 0;
    return compiler ? compiler->output.c_str() : "";
}

const char* qbecc_diagnostics(const qbecc_compiler* compiler) {
    return !compiler || compiler->is_out_of_memory ? "qbecc: error: out of memory\n" : compiler->diagnostics.c_str();
}

const char* qbecc_diagnostics_json(const qbecc_compiler* compiler) {
    if (!compiler || compiler->is_out_of_memory)
        return "[{\"severity\":\"error\",\"message\":\"out of memory\",\"notes\":[]}]\n";
    return compiler->diagnostics_json.empty() ? "[]\n" : compiler->diagnostics_json.c_str();
}
