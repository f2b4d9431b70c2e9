#include "parse/source_map.hpp"

#include <optional>

namespace qbecc {
namespace {

/// The position of the last element that is not above `location`.
uint32_t last_up_to(const std::vector<Location>& sorted, Location location) {
    return static_cast<uint32_t>(std::upper_bound(sorted.begin(), sorted.end(), location) - sorted.begin() - 1);
}

bool is_continuation_byte(char byte) { return (byte & 0xc0) == 0x80; }

} // namespace

SourceMap::SourceMap(std::span<const Source> sources) : sources_(sources) {
    size_t base = 0;
    for (const Source& source : sources) {
        bases_.push_back(static_cast<Location>(base));
        base += source.text.size() + 1;
    }
}

uint32_t SourceMap::position_of_source(Location location) const { return last_up_to(bases_, location); }

Location SourceMap::start_of(uint32_t source) const {
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    size_t skipped = sources_[source].text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
    return static_cast<Location>(raw(bases_[source]) + skipped);
}

Cursor SourceMap::cursor_at(Location location) const {
    uint32_t source = position_of_source(location);
    return {sources_[source].text, bases_[source], location};
}

std::string_view SourceMap::text_at(Location location) const {
    uint32_t source = position_of_source(location);
    return std::string_view(sources_[source].text).substr(raw(location) - raw(bases_[source]));
}

LineMap::LineMap(const SourceMap& map) : map_(map) {
    for (uint32_t source = 0; source < map.sources().size(); ++source) {
        std::string_view text = map.sources()[source].text;
        first_lines_.push_back(static_cast<uint32_t>(line_starts_.size()));
        line_starts_.push_back(map.start_of(source));
        for (size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n', end + 1))
            line_starts_.push_back(static_cast<Location>(raw(map.base_of(source)) + end + 1));
    }
}

LineMap::Position LineMap::position_of(Location location) const {
    uint32_t source = map_.position_of_source(location);
    location = std::max(location, map_.start_of(source));
    uint32_t line = last_up_to(line_starts_, location);
    return {source, line - first_lines_[source] + 1, raw(location) - raw(line_starts_[line]) + 1};
}

Place LineMap::place_of(Location location) const {
    constexpr size_t margin = 120;
    auto [source, line, column] = position_of(location);
    std::string_view text = map_.text_at(line_starts_[first_lines_[source] + line - 1]);
    size_t start = column > margin ? column - margin : 0;
    while (start + 1 < column && is_continuation_byte(text[start])) ++start;
    std::string_view excerpt = text.substr(start, column - start + margin);
    excerpt = excerpt.substr(0, excerpt.find('\n'));
    while (!excerpt.empty() && is_continuation_byte(*(excerpt.data() + excerpt.size()))) excerpt.remove_suffix(1);
    if (excerpt.ends_with('\r')) excerpt.remove_suffix(1);
    auto length = static_cast<uint32_t>(leading_token(text.substr(column - 1)).size());
    return {map_.sources()[source].name, line, column, length, std::string(excerpt), static_cast<uint32_t>(start + 1)};
}

std::vector<Diagnostic> make_diagnostics(std::vector<Problem> problems, const SourceMap& map, const Options& options) {
    std::stable_sort(problems.begin(), problems.end(),
                     [](const Problem& one, const Problem& other) { return one.location < other.location; });
    std::optional<LineMap> lines;
    std::vector<Diagnostic> diagnostics;
    unsigned error_count = 0;
    for (Problem& problem : problems) {
        if (problem.severity == Severity::Error && ++error_count > options.error_limit && options.error_limit != 0) {
            diagnostics.push_back({.message = join("too many errors; stopping after ", options.error_limit)});
            break;
        }
        Diagnostic diagnostic{problem.severity, {}, std::move(problem.message), std::move(problem.replacement)};
        if (problem.location != none<Location>) {
            if (!lines) lines.emplace(map);
            diagnostic.place = lines->place_of(problem.location);
            if (!problem.note.empty())
                diagnostic.notes.push_back({lines->place_of(problem.note_location), std::move(problem.note)});
        }
        diagnostics.push_back(std::move(diagnostic));
    }
    return diagnostics;
}

} // namespace qbecc
