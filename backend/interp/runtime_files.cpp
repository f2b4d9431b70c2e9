// Chooses the files that make up the tiny runtime for a target.
#include "interp/runtime_files.hpp"

#include <algorithm>

#include "qbecc/runtime.hpp"

namespace qbecc {
namespace {

struct Layer {
    std::string_view system; ///< a part of the triple
    std::string_view folder;
};
constexpr Layer layers[] = {{"-linux", "linux"}, {"-wasi", "wasi"}, {"-windows", "windows"}};

const RuntimeFile* find_file(std::string_view folder, std::string_view name) {
    std::string path = std::string(folder) + '/' + std::string(name);
    auto found = std::ranges::find(runtime_files(), path, &RuntimeFile::path);
    return found == runtime_files().end() ? nullptr : &*found;
}

} // namespace

std::vector<Source> runtime_sources(std::string_view layer, bool passes_list_address) {
    std::string prefix = std::string(layer) + '/';
    std::string_view lists = passes_list_address ? "arguments/by_address.ssa" : "arguments/by_value.ssa";
    std::vector<Source> sources;
    for (auto [path, text] : runtime_files()) {
        bool is_portable = path.find('/') == std::string_view::npos;
        bool is_wanted = is_portable ? !find_file(layer, path) : path.starts_with(prefix) || path == lists;
        if (!is_wanted || !path.ends_with(".ssa")) continue;
        Source::Kind kind = path.ends_with("/entry.ssa") ? Source::Kind::Program : Source::Kind::Library;
        sources.push_back({"<runtime>/" + std::string(path), std::string(text), kind});
    }
    return sources;
}

std::optional<TinyRuntime> tiny_runtime(std::string_view triple) {
    for (auto [system, folder] : layers) {
        if (triple.find(system) == std::string_view::npos) continue;
        bool passes_list_address = triple.starts_with("x86_64-linux") || triple.starts_with("aarch64-linux");
        std::string assembly;
        for (std::string_view stem : {triple.substr(0, triple.find('-')), std::string_view("calls")})
            if (const RuntimeFile* file = find_file(folder, std::string(stem) + ".s")) assembly += file->text;
        return TinyRuntime{runtime_sources(folder, passes_list_address), std::move(assembly)};
    }
    return std::nullopt;
}

} // namespace qbecc
