#include "schedule/dead_ends.hpp"

#include <algorithm>
#include <optional>

#include "opt/pipeline.hpp"

namespace qbecc {
namespace {

constexpr uint32_t largest_text = 16 << 10;
constexpr unsigned round_limit = 10;
constexpr unsigned reading_limit = 3; ///< for one function

struct Suspect {
    Symbol function;
    Symbol last_callee; ///< `none` if a jump or a halt follows the last call
    unsigned readings = 0;
    size_t dead_ends_named = 0; ///< at the last reading
};

/// A guess from the last lines, which decides only what is read.
std::optional<Suspect> suspect(const Program& program, Symbol function) {
    const FunctionText& text = program.text_of(function);
    if (text.size() > largest_text) return std::nullopt;
    std::string_view rest = program.map.text_at(text.start).substr(0, text.size());
    bool stops = false;
    for (size_t end = rest.rfind('\n'); end != std::string_view::npos; end = rest.rfind('\n')) {
        std::string_view line = rest.substr(end + 1);
        line.remove_prefix(std::min(line.find_first_not_of(" \t\r"), line.size()));
        rest = rest.substr(0, end);
        if (line.starts_with("jmp") || line.starts_with("hlt")) {
            stops = true;
        } else if (line.starts_with("call")) {
            if (stops) return Suspect{function, none<Symbol>};
            auto mentions = program.symbols_in(text);
            auto callee = std::partition_point(mentions.begin(), mentions.end(), [&](const Mention<Symbol>& mention) {
                return raw(mention.start) < raw(text.start) + end;
            });
            if (callee == mentions.end()) break;
            return Suspect{function, callee->target};
        } else if (line.starts_with('%') || line.starts_with("ret ") || line.starts_with("store") ||
                   line.starts_with("blit")) {
            break;
        }
    }
    return std::nullopt;
}

} // namespace

void find_dead_ends(const Program& program, std::span<const Symbol> functions, Pool<Symbol, uint8_t>& is_dead_end,
                    const std::function<bool(Symbol)>& may_return) {
    std::vector<Suspect> suspects;
    for (Symbol function : functions)
        if (std::optional<Suspect> found = suspect(program, function)) suspects.push_back(*found);
    auto ends = [&](Symbol symbol) {
        const SymbolInfo& info = program.module.symbols[symbol];
        return info.kind == SymbolKind::Undefined ? is_library_dead_end(info.name) : is_dead_end[symbol] != 0;
    };
    bool found = true;
    for (unsigned round = 0; found && round < round_limit; ++round) {
        found = false;
        for (Suspect& one : suspects) {
            if (is_dead_end[one.function] != 0 || one.readings == reading_limit) continue;
            if (one.last_callee != none<Symbol> && !ends(one.last_callee)) continue;
            size_t named = 0;
            program.for_each_reference(one.function, [&](Symbol symbol) { named += is_dead_end[symbol]; });
            if (one.readings != 0 && named == one.dead_ends_named) continue;
            ++one.readings;
            one.dead_ends_named = named;
            is_dead_end[one.function] = true;
            is_dead_end[one.function] = !may_return(one.function);
            found |= is_dead_end[one.function] != 0;
        }
    }
}

} // namespace qbecc
