// From a `Location` to a source, a line and a column.
#pragma once

#include "parse/cursor.hpp"
#include "qbecc/options.hpp"
#include "qbecc/source.hpp"

namespace qbecc {

/// Sources lie end to end, with one location between them for the end of the file.
class SourceMap {
public:
    explicit SourceMap(std::span<const Source> sources);

    std::span<const Source> sources() const { return sources_; }
    uint32_t position_of_source(Location location) const;
    const Source& source_of(Location location) const { return sources_[position_of_source(location)]; }
    /// The location of a source's first byte, and of its text proper, after any byte-order mark.
    Location base_of(uint32_t source) const { return bases_[source]; }
    Location start_of(uint32_t source) const;
    Cursor cursor_at(Location location) const;
    /// From the location to the end of its source.
    std::string_view text_at(Location location) const;
    std::string_view token_at(Location location) const { return leading_token(text_at(location)); }

private:
    std::span<const Source> sources_;
    std::vector<Location> bases_;
};

/// Knows where each line starts. Making one reads all the text, so it waits until something needs a line.
class LineMap {
public:
    explicit LineMap(const SourceMap& map);

    struct Position {
        uint32_t source;
        uint32_t line;
        uint32_t column;
    };
    Position position_of(Location location) const;
    Place place_of(Location location) const;

private:
    const SourceMap& map_;
    std::vector<Location> line_starts_;
    std::vector<uint32_t> first_lines_; ///< of each source, in `line_starts_`
};

/// Sorts the problems into source order and applies the options' limit.
std::vector<Diagnostic> make_diagnostics(std::vector<Problem> problems, const SourceMap& map, const Options& options);

} // namespace qbecc
