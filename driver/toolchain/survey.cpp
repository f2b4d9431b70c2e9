#include "toolchain/survey.hpp"

#include "qbecc/compiler.hpp"
#include "toolchain/installation.hpp"

namespace qbecc::driver {
namespace {

bool is_needed(Role role, const Installation& installation) {
    if (role == Role::Emulator) return !installation.is_native();
    return !installation.toolchain().links_as_il();
}

std::string survey_row(std::string_view label, const std::string& found, const std::string& packages) {
    constexpr size_t value_column = 16;
    std::string row = std::string("    ").append(label);
    row.resize(value_column, ' ');
    if (!found.empty()) return row + found + "\n";
    return row + (packages.empty() ? "none" : "missing: install " + packages) + "\n";
}

std::string survey(TargetName target) {
    Installation installation(load_shipped_toolchain(target.triple), {});
    std::string rows;
    std::map<Role, bool> is_missing;
    for (const RoleName& role : roles) {
        if (!is_needed(role.role, installation)) continue;
        std::optional<Command> tool = installation.find(role.role);
        is_missing[role.role] = !tool;
        rows += survey_row(role.noun, tool ? tool->words[0] : "", installation.packages_for(role.role));
    }
    std::string libc = installation.find_libc();
    rows += survey_row("C library", libc, installation.libc_package());

    bool has_runtime = !libc.empty() || installation.toolchain().has_tiny_runtime();
    bool links = has_runtime && !is_missing[Role::Assembler] && !is_missing[Role::Linker];
    std::string title = std::string(target.triple).append(" (").append(target.name).append("): can compile");
    if (links) title += ", link";
    if (links && !is_missing[Role::Emulator]) title += ", run";
    if (links && !libc.empty()) title += ", use libc";
    if (is_needed(Role::CCompiler, installation) && !is_missing[Role::CCompiler]) title += ", compile C";
    return title + "\n" + rows;
}

} // namespace

std::string survey_targets() {
    std::string text;
    for (TargetName target : list_targets()) text += survey(target);
    return text;
}

std::string describe_toolchain(const Invocation& invocation) {
    Installation installation(invocation);
    const Toolchain& toolchain = installation.toolchain();
    std::string text;
    auto add = [&](std::string_view key, const Words& values) {
        for (const std::string& value : values) text.append(key).append("=").append(value).append("\n");
    };
    add("version", {QBECC_VERSION});
    add("target", {toolchain.target});
    add("system", {toolchain.system});
    add("processor", {toolchain.processor});
    add("format", {toolchain.format});
    add("executable_suffix", {toolchain.executable_suffix});
    add("native", {installation.is_native() ? "true" : "false"});
    add("root", {installation.root()});
    add("libc", {installation.find_libc()});
    add("library_directory", installation.library_directories());
    for (const RoleName& role : roles) {
        if (!is_needed(role.role, installation)) continue;
        if (std::optional<Command> tool = installation.find(role.role)) {
            add(role.key, tool->words);
        } else if (!toolchain.candidates(role.role).empty()) {
            Diagnostic error = installation.explain_missing(role.role);
            for (const Note& note : error.notes) error.message += ". Please " + note.message;
            add("missing_" + std::string(role.key), {error.message});
        }
    }
    return text;
}

} // namespace qbecc::driver
