// What a toolchain file says: how to turn a target's assembly into a program that runs. Nothing here looks at the
// machine; `Installation` does. docs/cross.md describes the keys.
#pragma once

#include <array>
#include <map>
#include <span>

#include "failure.hpp"

namespace qbecc::driver {

enum class Role { Assembler, Linker, CCompiler, Emulator };

struct RoleName {
    Role role;
    std::string_view key;
    std::string_view noun;
};

constexpr RoleName roles[] = {
    {Role::Assembler, "assembler", "assembler"},
    {Role::Linker, "linker", "linker"},
    {Role::CCompiler, "c_compiler", "C compiler"},
    {Role::Emulator, "emulator", "emulator"},
};

constexpr const RoleName& name_of(Role role) { return roles[static_cast<size_t>(role)]; }

/// Text with `${name}` in it. A variable is a list, and the text is repeated for each of its values.
struct Pattern {
    std::string text;
    Place place{};
};

using Patterns = std::vector<Pattern>;

struct Tool {
    Pattern program;
    Patterns arguments;
    Patterns environment;
    Patterns warm_up;
    Patterns gate;
    Patterns one_thread;
    Patterns package;
    unsigned minimum_version = 0;
    bool is_native_only = false;
};

struct CLibrary {
    Patterns package;
    Patterns native_package;       ///< the same, where the target is the host
    Patterns marker;               ///< the library is there if one of these files is
    Patterns cross_root;           ///< serves as the sysroot if none is given and the target is not the host
    Patterns directories;          ///< below the root
    Patterns compiler_directories; ///< on the host, with the C compiler's support files
    Patterns loaders;              ///< below the root; if none of them is there, programs are static
    Patterns threads;              ///< what `-pthread` links
};

struct Toolchain {
    std::string target;
    std::string system;    ///< as CMake names it
    std::string processor; ///< likewise
    std::string format;    ///< `elf`, `macho`, `coff` or `wasm`
    std::string executable_suffix;
    std::string sysroot;
    std::map<std::string, Patterns, std::less<>> variables;
    std::array<std::vector<Tool>, std::size(roles)> tools; ///< for each role, the candidates in order of preference
    CLibrary libc;
    std::map<std::string, Patterns, std::less<>> link_lines; ///< by `RUNTIME.KIND`

    const std::vector<Tool>& candidates(Role role) const { return tools[static_cast<size_t>(role)]; }
    /// Then no assembler or linker is involved: objects hold IL, and the backend makes one module of them.
    bool links_as_il() const { return format == "wasm"; }
    bool has_tiny_runtime() const { return links_as_il() || link_lines.contains("tiny.executable"); }
};

struct ShippedFile {
    std::string_view name; ///< below `toolchains/`, without `.toml`
    std::string_view text;
};

std::span<const ShippedFile> shipped_toolchains();

Toolchain load_shipped_toolchain(std::string_view triple);
/// `path` is for errors, and is where relative paths start from.
Toolchain parse_toolchain(std::string_view text, const std::string& path);
Toolchain load_toolchain(const std::string& path);

} // namespace qbecc::driver
