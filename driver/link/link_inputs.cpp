#include "link/link_inputs.hpp"

#include "link/object_file.hpp"
#include "qbecc/compiler.hpp"
#include "sources.hpp"

namespace qbecc::driver {
namespace {

TinyRuntime require_tiny_runtime(std::string_view target) {
    std::optional<TinyRuntime> runtime = tiny_runtime(target);
    if (!runtime) fail("there is no tiny runtime for " + std::string(target));
    return std::move(*runtime);
}

/// Calls `visit(path, bytes, is_member)` for each object, whether alone or in an archive.
template <class Visit> void for_each_object(const Link& link, Visit visit) {
    for (const std::string& path : link.files) {
        std::string bytes = read_file(path);
        if (is_archive(bytes)) {
            for (std::string_view member : members_of(bytes)) visit(path, member, true);
        } else if (Words members = paths_in_thin_archive(bytes); !members.empty()) {
            std::string folder(directory_of(path));
            for (const std::string& member : members)
                visit(path, read_file(member.starts_with('/') ? member : folder + member), true);
        } else {
            visit(path, bytes, false);
        }
    }
}

GlobalNames names_in_source(const Source& source) {
    GlobalNames names;
    for (LinkSymbol& symbol : list_symbols({&source, 1})) {
        if (symbol.kind == LinkSymbol::Kind::Undefined)
            names.needed.push_back(std::move(symbol.name));
        else if (symbol.is_exported || symbol.kind == LinkSymbol::Kind::Common)
            names.defined.push_back(std::move(symbol.name));
    }
    return names;
}

} // namespace

TinyRuntime tiny_runtime_for(const Link& link, std::string_view target) {
    std::vector<LinkUnit> units;
    for_each_object(link, [&](const std::string&, std::string_view bytes, bool is_member) {
        units.push_back({names_in_object(bytes), is_member});
    });
    std::vector<bool> is_chosen = choose_units(units, {"main"});

    Source program{"<program>", ""};
    for (size_t index = 0; index < units.size(); ++index) {
        const GlobalNames& names = units[index].names;
        if (!is_chosen[index] && !link.may_take_any_member) continue;
        program.required.insert(program.required.end(), names.needed.begin(), names.needed.end());
        program.provided.insert(program.provided.end(), names.defined.begin(), names.defined.end());
    }
    TinyRuntime runtime = require_tiny_runtime(target);
    runtime.sources.insert(runtime.sources.begin(), std::move(program));
    return runtime;
}

std::vector<Source> gather_whole_program(const Link& link, std::string_view target, const Invocation& invocation) {
    std::vector<Source> sources = read_sources(invocation);
    std::vector<LinkUnit> units(sources.size());
    bool has_members = false;
    for_each_object(link, [&](const std::string& path, std::string_view bytes, bool is_member) {
        if (!remove_marker(sources.emplace_back(Source{path, std::string(bytes)})))
            fail(quote(path) + " was not made by qbecc for " + std::string(target));
        units.push_back({{}, is_member && !link.may_take_any_member});
        has_members |= is_member;
    });
    if (has_members)
        for (size_t index = 0; index < units.size(); ++index) units[index].names = names_in_source(sources[index]);
    std::vector<bool> is_chosen = choose_units(units, {"main"});

    std::vector<Source> program;
    for (size_t index = 0; index < units.size(); ++index)
        if (is_chosen[index]) program.push_back(std::move(sources[index]));
    if (link.runtime == Runtime::Tiny)
        for (Source& source : require_tiny_runtime(target).sources)
            if (!invocation.is_shared || source.kind == Source::Kind::Library) program.push_back(std::move(source));
    return program;
}

} // namespace qbecc::driver
