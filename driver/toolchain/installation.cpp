#include "toolchain/installation.hpp"

#include <algorithm>

#include "qbecc/compiler.hpp"

namespace qbecc::driver {
namespace {

std::string triple_of(const std::string& name) {
    std::string_view triple = resolve_target(name).triple;
    if (!triple.empty()) return std::string(triple);
    Words names;
    for (TargetName target : list_targets())
        names.push_back(std::string(target.triple).append(" (").append(target.name).append(")"));
    fail(name.empty() ? "this machine is not a target: choose one with '--target='" : "unknown target " + quote(name),
         "the targets are " + join(names, ", "));
}

Toolchain choose_toolchain(const Invocation& invocation) {
    const std::string& target = invocation.options.target;
    if (invocation.toolchain_file.empty()) return load_shipped_toolchain(triple_of(target));
    Toolchain toolchain = load_toolchain(invocation.toolchain_file);
    toolchain.target = triple_of(toolchain.target);
    if (!target.empty() && triple_of(target) != toolchain.target)
        fail(quote(invocation.toolchain_file) + " is for " + toolchain.target + ", not " + triple_of(target));
    return toolchain;
}

Words search_path() {
    const char* path = getenv("PATH");
    Words directories = split(path ? path : "/usr/bin:/bin", ':');
    for (std::string& directory : directories) directory += directory.empty() ? "./" : "/";
    return directories;
}

/// The first number that is followed by a dot in the answer to `--version`.
unsigned ask_version(const std::string& program) {
    Process process(Command{Words{program, "--version"}}, Process::Pipes::Output);
    process.wait();
    for (const char* at = process.heard().c_str(); *at; ++at) {
        char* end = nullptr;
        unsigned long number = *at == ' ' ? std::strtoul(at, &end, 10) : 0;
        if (number != 0 && *end == '.') return static_cast<unsigned>(number);
    }
    return 0;
}

/// Distributions install LLVM's tools as `NAME-19` and so on. Trying those names is far quicker than listing a folder.
std::string find_numbered(const std::string& path, unsigned minimum) {
    constexpr unsigned oldest = 13;
    constexpr unsigned newest = 32;
    for (unsigned version = newest; version >= std::max(minimum, oldest); --version)
        if (std::string numbered = path + "-" + std::to_string(version); is_program(numbered)) return numbered;
    return {};
}

/// Empty if there is none. Where the version matters, a numbered name is preferred, as it saves running the program.
std::string find_program(const std::string& name, unsigned minimum_version = 0) {
    if (name.find('/') != std::string::npos) return is_program(name) ? name : "";
    Words directories = search_path();
    for (const std::string& directory : directories) {
        std::string path = directory + name;
        if (minimum_version != 0)
            if (std::string numbered = find_numbered(path, minimum_version); !numbered.empty()) return numbered;
        if (is_program(path) && (minimum_version == 0 || ask_version(path) >= minimum_version)) return path;
    }
    if (minimum_version == 0)
        for (const std::string& directory : directories)
            if (std::string numbered = find_numbered(directory + name, 0); !numbered.empty()) return numbered;
    return {};
}

void add_once(Words& words, std::string word) {
    if (std::find(words.begin(), words.end(), word) == words.end()) words.push_back(std::move(word));
}

} // namespace

/// Replaces variables. The user's values are never scanned again, so a `$` in a path is only a `$`.
class Installation::Expansion {
public:
    Expansion(const Installation& installation, const Variables& extra) : installation_(installation), extra_(extra) {}

    Words expand(const Patterns& patterns) {
        Words words;
        for (const Pattern& pattern : patterns)
            for (std::string& word : expand(pattern)) words.push_back(std::move(word));
        return words;
    }

private:
    static constexpr unsigned deepest_nesting = 16;
    static constexpr size_t most_bytes = 128 << 20;

    Words expand(const Pattern& pattern) {
        Words words = {""};
        for (std::string_view rest = pattern.text; !rest.empty();) {
            size_t start = std::min(rest.find("${"), rest.size());
            if (start != 0) {
                words = combine(words, {std::string(rest.substr(0, start))}, pattern);
                rest.remove_prefix(start);
                continue;
            }
            size_t end = rest.find('}');
            if (end == std::string_view::npos) fail_at(pattern.place, "'${' is never closed");
            words = combine(words, values_of(rest.substr(2, end - 2), pattern), pattern);
            rest.remove_prefix(end + 1);
        }
        return words;
    }

    Words combine(const Words& starts, const Words& ends, const Pattern& pattern) {
        Words words;
        for (const std::string& start : starts) {
            for (const std::string& end : ends) {
                words.push_back(start + end);
                spend(words.back().size() + sizeof(std::string), pattern);
            }
        }
        return words;
    }

    void spend(size_t bytes, const Pattern& pattern) {
        if ((bytes_ += bytes) > most_bytes) fail_at(pattern.place, "this expands to too much text");
    }

    Words values_of(std::string_view name, const Pattern& pattern) {
        constexpr size_t cost_of_a_variable = 4096;
        spend(cost_of_a_variable, pattern);
        if (name.starts_with("find:") || name.starts_with("optional:")) return library_file(name);
        for (const Variables* variables : {&extra_, &installation_.variables_})
            if (auto found = variables->find(name); found != variables->end()) return found->second;
        auto found = installation_.toolchain_.variables.find(name);
        if (found == installation_.toolchain_.variables.end())
            fail_at(pattern.place, "unknown variable " + quote(name));
        if (++depth_ > deepest_nesting) fail_at(pattern.place, "the variable " + quote(name) + " depends on itself");
        Words values = expand(found->second);
        --depth_;
        return values;
    }

    Words library_file(std::string_view request) const {
        std::string name(request.substr(request.find(':') + 1));
        if (std::string path = installation_.find_library_file(name); !path.empty()) return {path};
        if (request.starts_with("optional:")) return {};
        fail("cannot find " + quote(name) + " for " + installation_.toolchain_.target,
             "looked in " + join(installation_.directories_, ", "));
    }

    const Installation& installation_;
    const Variables& extra_;
    unsigned depth_ = 0;
    size_t bytes_ = 0;
};

std::string choose_target(const Invocation& invocation) {
    return invocation.toolchain_file.empty() ? triple_of(invocation.options.target)
                                             : choose_toolchain(invocation).target;
}

Installation::Installation(const Invocation& invocation) : Installation(choose_toolchain(invocation), invocation) {}

Installation::Installation(Toolchain toolchain, const Invocation& invocation)
    : toolchain_(std::move(toolchain)), linker_(invocation.linker == "lld" ? "" : invocation.linker),
      is_native_(toolchain_.target == resolve_target("").triple) {
    variables_["target"] = {toolchain_.target};
    variables_["processor"] = {toolchain_.processor};
    variables_["prefix_maps"] = invocation.prefix_maps;
    choose_root(as_argument(invocation.sysroot.empty() ? toolchain_.sysroot : invocation.sysroot));
    locate_libraries();
}

void Installation::choose_root(std::string sysroot) {
    std::string cross_root = is_native_ ? "" : join(expand(toolchain_.libc.cross_root), "");
    has_sysroot_ = !sysroot.empty();
    if (has_sysroot_) {
        FileInfo given = inspect(sysroot).value_or(FileInfo{});
        if (!given.is_directory) fail("the sysroot " + quote(sysroot) + " is not a directory");
        // Debian's cross libraries name each other by absolute paths, so the tools must not be told of a sysroot.
        if (given.identity == inspect(cross_root).value_or(FileInfo{}).identity) sysroot.clear();
    }
    root_ = sysroot.empty() ? cross_root : sysroot;
    variables_["sysroot"] = sysroot.empty() ? Words{} : Words{sysroot};
    variables_["root"] = {root_.empty() ? "/" : root_};
}

void Installation::locate_libraries() {
    std::vector<decltype(FileInfo::identity)> seen;
    auto add_directories = [&](const std::string& root, const Patterns& patterns) {
        for (const std::string& pattern : expand(patterns)) {
            for (std::string& directory : find_directories(root, pattern)) {
                auto identity = inspect(directory).value_or(FileInfo{}).identity;
                if (std::find(seen.begin(), seen.end(), identity) != seen.end()) continue;
                seen.push_back(identity);
                directories_.push_back(std::move(directory));
            }
        }
    };
    if (is_native_ || !root_.empty()) add_directories(root_, toolchain_.libc.directories);
    add_directories("", toolchain_.libc.compiler_directories);

    // A link within a sysroot may be absolute, and so lead nowhere on this machine.
    Words loaders = expand(toolchain_.libc.loaders);
    std::erase_if(loaders,
                  [&](const std::string& path) { return !is_symbolic_link(root_ + path) && !inspect(root_ + path); });
    variables_["loader"] = loaders.empty() ? Words{} : Words{loaders[0]};
}

std::string Installation::find_library_file(const std::string& name) const {
    for (const std::string& directory : directories_)
        if (std::string path = directory + "/" + name; inspect(path)) return path;
    return {};
}

std::string Installation::find_libc() const {
    for (const std::string& name : expand(toolchain_.libc.marker))
        if (std::string path = find_library_file(name); !path.empty()) return path;
    return {};
}

std::string Installation::libc_package() const {
    return join(expand(is_native_ ? toolchain_.libc.native_package : toolchain_.libc.package), " ");
}

std::string Installation::libc_hint() const {
    if (toolchain_.libc.marker.empty()) return "this target has only the tiny runtime";
    if (has_sysroot_)
        return "there is no " + join(expand(toolchain_.libc.marker), " or ") + " in the library folders of " +
               quote(root_);
    std::string package = libc_package();
    return (package.empty() ? "" : "install " + package + ", or ") + "give the root of a C library with '--sysroot='";
}

Runtime Installation::choose_runtime(const Invocation& invocation) const {
    bool has_libc = !find_libc().empty();
    bool expects_libc = has_libc || has_sysroot_ || !toolchain_.has_tiny_runtime();
    Runtime without_libc = invocation.is_shared && !toolchain_.links_as_il() ? Runtime::None : Runtime::Tiny;
    Runtime runtime = invocation.runtime.value_or(expects_libc ? Runtime::Libc : without_libc);
    if (runtime == Runtime::Libc && !has_libc) fail("cannot find a C library for " + toolchain_.target, libc_hint());
    if (runtime == Runtime::Tiny && !toolchain_.has_tiny_runtime())
        fail("there is no tiny runtime for " + toolchain_.target);
    return runtime;
}

Words Installation::expand(const Patterns& patterns, const Variables& extra) const {
    return Expansion(*this, extra).expand(patterns);
}

Command Installation::command_for(const Tool& tool, std::string path, bool on_one_thread) const {
    Command command{expand(tool.arguments), expand(tool.environment), expand(tool.warm_up), expand(tool.gate)};
    command.words.insert(command.words.begin(), std::move(path));
    if (on_one_thread)
        for (std::string& word : expand(tool.one_thread)) command.words.push_back(std::move(word));
    return command;
}

/// Another linker takes the arguments that the toolchain's first would.
Command Installation::require_chosen_linker() const {
    std::string name = linker_.find('/') == std::string::npos ? "ld." + linker_ : linker_;
    std::string path = is_native_ || name == linker_ ? "" : find_program(toolchain_.target + "-" + name);
    if (path.empty()) path = find_program(name);
    if (path.empty()) fail("cannot find the linker " + quote(name));
    const std::vector<Tool>& linkers = toolchain_.candidates(Role::Linker);
    Command command = command_for(linkers.empty() ? Tool{} : linkers.front(), path, false);
    command.gate.clear();
    return command;
}

std::optional<Command> Installation::find(Role role, bool on_one_thread) const {
    if (role == Role::Linker && !linker_.empty()) return require_chosen_linker();
    for (const Tool& tool : toolchain_.candidates(role)) {
        if (tool.is_native_only && !is_native_) continue;
        for (const std::string& name : expand({tool.program}))
            if (std::string path = find_program(name, tool.minimum_version); !path.empty())
                return command_for(tool, path, on_one_thread);
    }
    return std::nullopt;
}

Command Installation::require(Role role, bool on_one_thread) const {
    std::optional<Command> command = find(role, on_one_thread);
    if (!command) throw Failure{explain_missing(role)};
    return *command;
}

std::string Installation::packages_for(Role role) const {
    Words packages;
    for (const Tool& tool : toolchain_.candidates(role))
        if (!tool.package.empty() && (is_native_ || !tool.is_native_only))
            add_once(packages, join(expand(tool.package), " "));
    return join(packages, " or ");
}

Diagnostic Installation::explain_missing(Role role) const {
    Words names;
    for (const Tool& tool : toolchain_.candidates(role)) {
        if (tool.is_native_only && !is_native_) continue;
        std::string version = tool.minimum_version ? " " + std::to_string(tool.minimum_version) + " or later" : "";
        for (const std::string& name : expand({tool.program})) add_once(names, quote(name) + version);
    }
    std::string message = std::string("no ").append(name_of(role).noun).append(" for ").append(toolchain_.target);
    std::string packages = packages_for(role);
    return make_error({}, message + (names.empty() ? " is known" : " is installed: looked for " + join(names, ", ")),
                      packages.empty() ? "" : "install " + packages);
}

} // namespace qbecc::driver
