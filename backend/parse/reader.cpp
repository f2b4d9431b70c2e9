#include "parse/reader.hpp"

#include <optional>

#include "parse/checker.hpp"
#include "parse/function_parser.hpp"

namespace qbecc {

struct ModuleReader::State {
    State(std::span<const Source> sources, const Options& chosen)
        : options(chosen), problems(chosen.error_limit), program(sources, problems) {}

    Options options;
    Problems problems;
    Program program;
    Flow flow;
    Arena scratch;
    std::optional<LineMap> lines;
    bool is_checked = false;
    bool is_valid = true;
};

ModuleReader::ModuleReader(std::span<const Source> sources, const Options& options)
    : state_(std::make_unique<State>(sources, options)) {}

ModuleReader::~ModuleReader() = default;

const Module& ModuleReader::module() const { return state_->program.module; }

Symbol ModuleReader::find_symbol(std::string_view name) const {
    Symbol found = none<Symbol>;
    for (Symbol symbol : module().symbols.indices()) {
        if (written_name(symbol) != name) continue;
        if (module().symbols[symbol].is_exported) return symbol;
        if (found == none<Symbol>) found = symbol;
    }
    return found;
}

std::string_view ModuleReader::written_name(Symbol symbol) const { return state_->program.usage[symbol].written_name; }

bool ModuleReader::parse_function(Symbol symbol, Function& function) {
    Problems problems(1);
    const Program& program = state_->program;
    if (qbecc::parse_function(program, program.text_of(symbol), function, state_->flow, state_->scratch, problems))
        return true;
    state_->is_valid = false;
    check();
    return false;
}

bool ModuleReader::check() {
    if (!state_->is_checked) check_functions(state_->program, state_->options, state_->problems);
    state_->is_checked = true;
    return state_->is_valid && state_->problems.error_count() == 0;
}

std::vector<Diagnostic> ModuleReader::diagnostics() const {
    return make_diagnostics(state_->problems.list(), state_->program.map, state_->options);
}

Place ModuleReader::place_of(Location location) const {
    if (!state_->lines) state_->lines.emplace(state_->program.map);
    return state_->lines->place_of(location);
}

std::string_view ModuleReader::token_at(Location location) const { return state_->program.map.token_at(location); }

bool ModuleReader::is_in_library(Location location) const {
    return state_->program.map.source_of(location).kind == Source::Kind::Library;
}

} // namespace qbecc
