// A libFuzzer target: any bytes as a toolchain file. It is refused with a place, or each of its patterns is expanded.
// No program or folder that it names is looked for.
#include "require.hpp"
#include "toolchain/installation.hpp"

namespace {

using namespace qbecc;
using namespace qbecc::driver;

void expand_everything(const Toolchain& toolchain) {
    Toolchain without_folders = toolchain;
    without_folders.sysroot.clear();
    without_folders.libc = {};
    Installation installation(without_folders, {});
    auto expand = [&](const Patterns& patterns) {
        try {
            installation.expand(patterns, {{"output", {"a"}}, {"inputs", {"b", "c"}}});
        } catch (const Failure& failure) {
            require_a_message(failure.diagnostic);
        }
    };
    for (const auto& [name, patterns] : toolchain.variables) expand(patterns);
    for (const auto& [name, patterns] : toolchain.link_lines) expand(patterns);
    for (const RoleName& role : roles) {
        for (const Tool& tool : toolchain.candidates(role.role)) expand(tool.arguments);
        require_a_message(installation.explain_missing(role.role));
    }
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
    bool is_read = false;
    try {
        Toolchain toolchain = parse_toolchain(std::string(bytes, bytes + size), "own.toml");
        is_read = true;
        expand_everything(toolchain);
    } catch (const Failure& failure) {
        require_a_message(failure.diagnostic);
        require(is_read || failure.diagnostic.place.line != 0, "an error has a place", {&failure.diagnostic, 1});
    }
    return 0;
}
