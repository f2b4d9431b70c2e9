// Errors and warnings: data first, and text or JSON on request.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace qbecc {

/// A range within one line of a source. Lines and columns count from one, and columns count bytes.
struct Place {
    std::string file;  ///< empty if no file is concerned
    uint32_t line = 0; ///< zero if no line is
    uint32_t column = 0;
    uint32_t length = 0;
    std::string excerpt{};       ///< the line, or the part of a long line that surrounds the range
    uint32_t excerpt_column = 1; ///< where `excerpt` starts
};

/// Another place that is involved, such as an earlier definition.
struct Note {
    Place place;
    std::string message;
};

enum class Severity { Error, Warning };

struct Diagnostic {
    Severity severity = Severity::Error;
    Place place{};
    std::string message{};
    std::string replacement{}; ///< if not empty, what to write in place of the range
    std::vector<Note> notes{};
};

/// `FILE:LINE:COLUMN: error: MESSAGE`, the line and a marked range. Without a file it starts `qbecc: error:`.
std::string format_text(std::span<const Diagnostic> diagnostics, bool colour = false);

/// One array on one line.
std::string format_json(std::span<const Diagnostic> diagnostics);

} // namespace qbecc
