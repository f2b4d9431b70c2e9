#include "sources.hpp"

#include <climits>
#include <unistd.h>

#include "system/files.hpp"

namespace qbecc::driver {
namespace {

constexpr std::string_view marker_start = "# 1 \"";

/// The last map that fits wins, as with cc.
void apply_prefix_maps(std::string& name, const Words& maps) {
    for (auto map = maps.rbegin(); map != maps.rend(); ++map) {
        size_t equals = map->find('=');
        if (name.compare(0, equals, *map, 0, equals) != 0) continue;
        name.replace(0, equals, map->substr(equals + 1));
        return;
    }
}

} // namespace

Source read_source(const Input& input, const Invocation& invocation) {
    Source source{input.text == "-" ? "<stdin>" : input.text, read_file(input.text)};
    if (input.language == Language::MarkedIl) remove_marker(source);
    if (invocation.options.debug_lines) apply_prefix_maps(source.name, invocation.prefix_maps);
    return source;
}

std::vector<Source> read_sources(const Invocation& invocation) {
    std::vector<Source> sources;
    for (const Input& input : invocation.inputs)
        if (input.is_il()) sources.push_back(read_source(input, invocation));
    return sources;
}

std::string debug_folder(const Invocation& invocation) {
    char buffer[PATH_MAX];
    std::string folder = getcwd(buffer, sizeof buffer) ? buffer : ".";
    apply_prefix_maps(folder, invocation.prefix_maps);
    return folder;
}

std::string marker_of(const Source& source) {
    std::string marker(marker_start);
    for (char letter : source.name) {
        if (letter == '"' || letter == '\\' || letter == '\n') marker += '\\';
        marker += letter == '\n' ? 'n' : letter;
    }
    return marker + "\"\n";
}

bool remove_marker(Source& source) {
    std::string_view line = std::string_view(source.text).substr(0, source.text.find('\n'));
    if (!line.starts_with(marker_start) || line.size() == marker_start.size() || !line.ends_with('"')) return false;
    std::string name;
    for (size_t at = marker_start.size(); at + 1 < line.size(); ++at) {
        bool is_escaped = line[at] == '\\';
        at += is_escaped;
        name += is_escaped && line[at] == 'n' ? '\n' : line[at];
    }
    source.name = std::move(name);
    source.text.erase(0, line.size() + 1);
    return true;
}

} // namespace qbecc::driver
