// A libFuzzer target: any bytes as IL. The checker may refuse them, with a place. What it accepts must compile on every
// target with every checker on, and what we write as IL must be valid and, when pretty-printed, settled.
#include <cstdio>
#include <cstdlib>

#include "qbecc/compiler.hpp"

namespace {

using namespace qbecc;

void require(bool holds, const char* claim, const Result& result = {}) {
    if (holds) return;
    std::fprintf(stderr, "untrue: %s\n%s", claim, format_text(result.diagnostics).c_str());
    std::abort();
}

/// An internal error has no place.
bool is_refusal(const Result& result) { return !result.diagnostics.empty() && result.diagnostics[0].place.line != 0; }

std::string write_il(const Source& source, const Options& options) {
    std::string text;
    Result result = emit_il({&source, 1}, options, append_to(text));
    require(result.succeeded, "valid IL can be written as IL", result);
    return text;
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
    Source source{"input.ssa", std::string(bytes, bytes + size)};
    Options options;
    options.warnings = true;
    Result checked = check({&source, 1}, options);
    require(!format_json(checked.diagnostics).empty() && (checked || !format_text(checked.diagnostics).empty()),
            "a failure has a message");
    if (!checked) {
        require(is_refusal(checked), "an error has a place", checked);
        return 0;
    }

    // The size picks the options, so that a mutation rarely needs more than one compilation.
    std::vector<TargetName> targets = list_targets();
    options.warnings = false;
    options.verify = true;
    options.level = size % 4 == 0 ? Level::O0 : Level::O2;
    options.debug_lines = size % 5 == 0;
    options.target = targets[size / 4 % targets.size()].triple;
    Result compiled = compile({&source, 1}, options, [](std::string_view) { return true; });
    require(compiled || is_refusal(compiled), "valid IL compiles, or passes a limit of the target", compiled);

    Source written{"written.ssa", write_il(source, options)};
    Result reread = check({&written, 1});
    require(reread.succeeded, "the IL that we write is valid", reread);
    options.level = Level::O0;
    require(write_il(written, options) == written.text || size % 4 != 0, "pretty-printing twice changes nothing");
    return 0;
}
