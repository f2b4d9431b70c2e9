// A toolchain as this machine has it: which of its tools are installed, and where its C library is.
#pragma once

#include "command_line/invocation.hpp"
#include "system/process.hpp"
#include "toolchain/toolchain.hpp"

namespace qbecc::driver {

/// The triple that the command line selects. It reads a toolchain file only if the user gave one.
std::string choose_target(const Invocation& invocation);

class Installation {
public:
    using Variables = std::map<std::string, Words, std::less<>>;

    explicit Installation(const Invocation& invocation);
    Installation(Toolchain toolchain, const Invocation& invocation);

    const Toolchain& toolchain() const { return toolchain_; }
    bool is_native() const { return is_native_; }

    /// The first candidate that is installed, with its arguments.
    std::optional<Command> find(Role role, bool on_one_thread = false) const;
    Command require(Role role, bool on_one_thread = false) const;
    /// What `require` would fail with.
    Diagnostic explain_missing(Role role) const;
    /// What to install for a role or the C library; empty if no package is known.
    std::string packages_for(Role role) const;
    std::string libc_package() const;

    /// Where the C library's directories start: empty for the host's own.
    const std::string& root() const { return root_; }
    const Words& library_directories() const { return directories_; }
    /// The file that shows the C library to be there; empty if it is not.
    std::string find_libc() const;
    /// False for a C library that comes only as an archive.
    bool links_dynamically() const { return toolchain_.libc.loaders.empty() || !variables_.at("loader").empty(); }
    Runtime choose_runtime(const Invocation& invocation) const;
    /// How to get a C library.
    std::string libc_hint() const;

    Words expand(const Patterns& patterns, const Variables& extra = {}) const;

private:
    class Expansion;

    void choose_root(std::string sysroot);
    void locate_libraries();
    std::string find_library_file(const std::string& name) const;
    Command require_chosen_linker() const;
    Command command_for(const Tool& tool, std::string path, bool on_one_thread) const;

    Toolchain toolchain_;
    std::string linker_; ///< from `-fuse-ld=`
    bool is_native_ = false;
    bool has_sysroot_ = false;
    std::string root_;
    Words directories_;
    Variables variables_;
};

} // namespace qbecc::driver
