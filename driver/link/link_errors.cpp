#include "link/link_errors.hpp"

#include <algorithm>
#include <map>

#include "qbecc/compiler.hpp"

namespace qbecc::driver {
namespace {

using Mentions = std::vector<LinkSymbol>;

std::string in_il(const std::string& name) { return quote("$" + name); }

bool is_definition(const LinkSymbol& symbol) { return symbol.kind != LinkSymbol::Kind::Undefined; }

void explain_undefined(const std::string& name, const Mentions& mentions, const Link& link, Explanation& explanation) {
    auto use = std::find_if_not(mentions.begin(), mentions.end(), is_definition);
    auto hidden = std::find_if(mentions.begin(), mentions.end(), is_definition);
    if (name == "main") {
        explanation.errors.push_back(
            hidden != mentions.end()
                ? make_error(hidden->place, "'$main' is not exported", "write 'export' before 'function'")
                : make_error({}, "no input defines '$main'",
                             "a program starts at 'export function w $main()'; '-c' makes an object without linking"));
        return;
    }
    Diagnostic& error = explanation.errors.emplace_back(
        make_error(use != mentions.end() ? use->place : Place{}, "undefined symbol " + in_il(name)));
    explanation.is_complete &= use != mentions.end();
    if (hidden != mentions.end())
        error.notes.push_back({hidden->place, "it is defined here, but not exported"});
    else if (link.runtime == Runtime::Tiny)
        error.notes.push_back({{}, "the tiny runtime does not have it; if it is the C library's, " + link.hint});
    else if (use != mentions.end())
        error.notes.push_back({{}, "no input or library defines it; is a '-l' option, such as '-lm', missing?"});
}

void explain_duplicate(const std::string& name, Mentions mentions, Explanation& explanation) {
    std::erase_if(mentions, [](const LinkSymbol& symbol) { return !is_definition(symbol) || !symbol.is_exported; });
    explanation.is_complete &= mentions.size() > 1;
    if (mentions.empty()) return;
    Diagnostic& error =
        explanation.errors.emplace_back(make_error(mentions.back().place, in_il(name) + " is defined twice"));
    if (mentions.size() > 1) error.notes.push_back({mentions.front().place, "the first definition is here"});
}

/// Blames the largest datum, if there is enough data for that to be the cause.
void explain_reach(std::span<const Source> sources, Explanation& explanation) {
    constexpr uint64_t mebibyte = 1 << 20;
    constexpr uint64_t least_suspect = 1536 * mebibyte;
    uint64_t total = 0;
    LinkSymbol largest;
    for (const Source& source : sources) {
        for (LinkSymbol& symbol : list_symbols({&source, 1})) {
            total += std::min(symbol.size, UINT64_MAX - total);
            if (symbol.size > largest.size) largest = std::move(symbol);
        }
    }
    explanation.is_complete &= total >= least_suspect;
    if (total < least_suspect) return;
    explanation.errors.push_back(
        make_error(largest.place,
                   "the program has " + std::to_string(total / mebibyte) +
                       " MiB of data, which is past the limit of about 2 GiB that code can reach",
                   in_il(largest.name) + " is the largest, with " + std::to_string(largest.size / mebibyte) +
                       " MiB; get such memory from the heap"));
}

} // namespace

LinkProblems read_linker_messages(std::string_view messages, std::string_view target) {
    constexpr std::string_view error_mark = "error: ";
    bool has_underscores = target.find("apple") != std::string_view::npos;
    LinkProblems problems;
    auto take = [&](std::string_view message, std::string_view start, Words& names) {
        if (!message.starts_with(start)) return false;
        message.remove_prefix(start.size());
        names.emplace_back(message.substr(has_underscores && message.starts_with('_')));
        return true;
    };
    for (const std::string& line : split(messages, '\n')) {
        size_t mark = line.find(error_mark);
        if (mark == std::string::npos || line.starts_with(">>>")) continue;
        std::string_view message = std::string_view(line).substr(mark + error_mark.size());
        if (size_t end = message.find(": unknown directive: "); end != std::string_view::npos)
            problems.unreadable.emplace_back(message.substr(0, message.rfind(':', end - 1)));
        bool is_out_of_reach = message.find(" out of range") != std::string_view::npos;
        problems.is_out_of_reach |= is_out_of_reach;
        problems.has_others |= !is_out_of_reach && !take(message, "undefined symbol: ", problems.undefined) &&
                               !take(message, "duplicate symbol: ", problems.duplicate) &&
                               !message.starts_with("too many errors");
    }
    // mingw's start-up code stands in for a missing `main`, and calls this.
    std::replace(problems.undefined.begin(), problems.undefined.end(), std::string("WinMain"), std::string("main"));
    return problems;
}

Explanation explain(const LinkProblems& problems, std::span<const Source> sources, const Link& link) {
    std::map<std::string, Mentions> mentions;
    for (const Words* names : {&problems.undefined, &problems.duplicate})
        for (const std::string& name : *names) mentions[name];
    if (!mentions.empty())
        for (const Source& source : sources)
            for (LinkSymbol& symbol : list_symbols({&source, 1}))
                if (auto found = mentions.find(symbol.name); found != mentions.end())
                    found->second.push_back(std::move(symbol));

    Explanation explanation{.errors = {},
                            .is_complete = !problems.has_others && (!mentions.empty() || problems.is_out_of_reach)};
    if (problems.is_out_of_reach) explain_reach(sources, explanation);
    for (const std::string& name : problems.duplicate) explain_duplicate(name, mentions[name], explanation);
    for (const std::string& name : problems.undefined) explain_undefined(name, mentions[name], link, explanation);
    for (const std::string& path : problems.unreadable)
        explanation.errors.push_back(
            make_error({}, quote(path) + " is not an object, library or linker script for this target", naming_hint));
    return explanation;
}

std::vector<Diagnostic> explain_local_names(std::string_view assembler_messages, std::span<const Source> sources) {
    auto says = [&](const std::string& text) { return assembler_messages.find(text) != std::string_view::npos; };
    std::vector<Diagnostic> errors;
    for (const LinkSymbol& symbol : list_symbols(sources)) {
        const std::string& name = symbol.name;
        if (!name.starts_with(".L")) continue;
        if (!is_definition(symbol) && (says("symbol " + name + "\n") || says(quote(name))))
            errors.push_back(make_error(symbol.place, "undefined symbol " + in_il(name),
                                        "with llvm-mc, a name that starts like a local label stays within its file"));
        else if (symbol.is_exported && says("non-local symbol required") && says(".globl " + name + "\n"))
            errors.push_back(make_error(symbol.place, "llvm-mc cannot export " + in_il(name),
                                        "it takes the name for a local label; start it in another way"));
    }
    return errors;
}

} // namespace qbecc::driver
