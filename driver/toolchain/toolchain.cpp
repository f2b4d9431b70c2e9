// Reads toolchain files. A file is applied on top of the one that it inherits: each key replaces its earlier value,
// and a list of tools replaces the whole list. A key that we do not know is an error, as it is most likely a slip.
#include "toolchain/toolchain.hpp"

#include <algorithm>

#include "system/files.hpp"

#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

namespace qbecc::driver {
namespace {

constexpr size_t largest_file = 1 << 20;
constexpr size_t most_dots = 200;

constexpr std::pair<std::string_view, std::string Toolchain::*> text_keys[] = {
    {"target", &Toolchain::target},
    {"system", &Toolchain::system},
    {"processor", &Toolchain::processor},
    {"format", &Toolchain::format},
    {"executable_suffix", &Toolchain::executable_suffix},
    {"sysroot", &Toolchain::sysroot},
};

constexpr std::pair<std::string_view, Patterns Tool::*> tool_keys[] = {
    {"arguments", &Tool::arguments}, {"environment", &Tool::environment}, {"warm_up", &Tool::warm_up},
    {"gate", &Tool::gate},           {"one_thread", &Tool::one_thread},   {"package", &Tool::package},
};

constexpr std::pair<std::string_view, Patterns CLibrary::*> library_keys[] = {
    {"package", &CLibrary::package},         {"native_package", &CLibrary::native_package},
    {"marker", &CLibrary::marker},           {"cross_root", &CLibrary::cross_root},
    {"directories", &CLibrary::directories}, {"compiler_directories", &CLibrary::compiler_directories},
    {"loaders", &CLibrary::loaders},         {"threads", &CLibrary::threads},
};

constexpr std::string_view formats[] = {"elf", "macho", "coff", "wasm"};
constexpr std::string_view runtimes[] = {"libc", "tiny", "none"};
constexpr std::string_view link_kinds[] = {"executable", "no-pie", "static", "shared"};

template <class Member, size_t count>
Member find_member(const std::pair<std::string_view, Member> (&keys)[count], std::string_view key) {
    for (auto [name, member] : keys)
        if (name == key) return member;
    return nullptr;
}

bool is_among(std::span<const std::string_view> names, std::string_view name) {
    return std::find(names.begin(), names.end(), name) != names.end();
}

const ShippedFile* find_shipped(std::string_view name) {
    for (const ShippedFile& file : shipped_toolchains())
        if (file.name == name) return &file;
    return nullptr;
}

class Reader {
public:
    Reader(Toolchain& toolchain, std::string path) : toolchain_(toolchain), path_(std::move(path)) {}
    Reader(Toolchain& toolchain, const ShippedFile& file) : Reader(toolchain, std::string(file.name) + ".toml") {}

    void read(std::string_view text) {
        toml::table document = parse(text);
        if (const toml::node* base = document.get("inherit")) inherit(*base);
        for (const auto& [key, value] : document)
            if (key != "inherit") read_key(key, value);
    }

private:
    toml::table parse(std::string_view text) const {
        refuse_deep_keys(text);
        try {
            return toml::parse(text);
        } catch (const toml::parse_error& error) {
            fail_at(place_of(error.source()), std::string(error.description()));
        }
    }

    /// toml++ recurses once for each part of a dotted key, without a limit.
    void refuse_deep_keys(std::string_view text) const {
        uint32_t line = 1;
        size_t dots = 0;
        for (char letter : text) {
            if (letter == '\n') ++line;
            dots = letter == '\n' ? 0 : dots + (letter == '.');
            if (dots > most_dots)
                fail_at({path_, line, 1}, "more than " + std::to_string(most_dots) + " dots on a line");
        }
    }

    void inherit(const toml::node& name) {
        const ShippedFile* base = find_shipped(text_of(name));
        if (!base)
            fail_at(place_of(name.source()), "there is no toolchain " + quote(text_of(name)) + " to inherit",
                    "'--list-targets' lists them");
        Reader(toolchain_, *base).read(base->text);
    }

    void read_key(const toml::key& key, const toml::node& value) {
        for (const RoleName& role : roles)
            if (key == role.key) return read_tools(value, toolchain_.tools[static_cast<size_t>(role.role)]);
        if (key == "libc") return read_library(table_of(value));
        if (key == "link") return read_link_lines(table_of(value));
        if (key == "variables") {
            for (const auto& [name, list] : table_of(value))
                toolchain_.variables[std::string(name)] = patterns_of(list);
            return;
        }
        auto member = find_member(text_keys, key);
        if (!member) refuse(key);
        toolchain_.*member = key == "sysroot" ? beside_file(text_of(value)) : text_of(value);
        if (key == "format" && !is_among(formats, toolchain_.format))
            fail_at(place_of(value.source()), "the format must be elf, macho, coff or wasm");
    }

    void read_tools(const toml::node& value, std::vector<Tool>& tools) const {
        tools.clear();
        if (!value.is_array()) return tools.push_back(read_tool(table_of(value)));
        for (const toml::node& element : *value.as_array()) tools.push_back(read_tool(table_of(element)));
    }

    Tool read_tool(const toml::table& table) const {
        Tool tool;
        for (const auto& [key, value] : table) {
            if (auto member = find_member(tool_keys, key))
                tool.*member = patterns_of(value);
            else if (key == "program")
                tool.program = pattern_of(value);
            else if (key == "minimum_version")
                tool.minimum_version = static_cast<unsigned>(expect(value.as_integer(), value, "a whole number").get());
            else if (key == "native")
                tool.is_native_only = expect(value.as_boolean(), value, "true or false").get();
            else
                refuse(key);
        }
        std::string& program = tool.program.text;
        if (program.empty()) fail_at(place_of(table.source()), "this tool has no 'program'");
        if (program.find('/') != std::string::npos && !program.starts_with("${")) program = beside_file(program);
        return tool;
    }

    void read_library(const toml::table& table) {
        for (const auto& [key, value] : table) {
            auto member = find_member(library_keys, key);
            if (!member) refuse(key);
            toolchain_.libc.*member = patterns_of(value);
        }
    }

    void read_link_lines(const toml::table& table) {
        for (const auto& [runtime, lines] : table) {
            if (!is_among(runtimes, runtime)) refuse(runtime);
            for (const auto& [kind, line] : table_of(lines)) {
                if (!is_among(link_kinds, kind)) refuse(kind);
                toolchain_.link_lines[std::string(runtime).append(".").append(kind)] = patterns_of(line);
            }
        }
    }

    std::string beside_file(const std::string& path) const {
        return path.empty() || path.starts_with('/') ? path : std::string(directory_of(path_)) + path;
    }

    Place place_of(const toml::source_region& region) const { return {path_, region.begin.line, region.begin.column}; }

    [[noreturn]] void refuse(const toml::key& key) const {
        fail_at(place_of(key.source()), "unknown key " + quote(key));
    }

    template <class Value>
    const Value& expect(const Value* value, const toml::node& node, std::string_view what) const {
        if (!value) fail_at(place_of(node.source()), "expected " + std::string(what));
        return *value;
    }

    const toml::table& table_of(const toml::node& node) const { return expect(node.as_table(), node, "a table"); }

    const std::string& text_of(const toml::node& node) const {
        const std::string& text = expect(node.as_string(), node, "a string").get();
        if (text.find('\0') != std::string::npos) fail_at(place_of(node.source()), "this string holds a zero byte");
        return text;
    }

    Pattern pattern_of(const toml::node& node) const { return {text_of(node), place_of(node.source())}; }

    /// A lone string is a list of one.
    Patterns patterns_of(const toml::node& node) const {
        if (!node.is_array()) return {pattern_of(node)};
        Patterns patterns;
        for (const toml::node& element : *node.as_array()) patterns.push_back(pattern_of(element));
        return patterns;
    }

    Toolchain& toolchain_;
    std::string path_;
};

} // namespace

Toolchain load_shipped_toolchain(std::string_view triple) {
    const ShippedFile* file = find_shipped(triple);
    if (!file) fail("there is no toolchain file for " + std::string(triple), "give one with '--toolchain='");
    Toolchain toolchain;
    Reader(toolchain, *file).read(file->text);
    return toolchain;
}

Toolchain parse_toolchain(std::string_view text, const std::string& path) {
    Toolchain toolchain;
    Reader(toolchain, path).read(text);
    if (toolchain.target.empty()) fail_at({path, 1, 1}, "a toolchain file needs 'inherit' or 'target'");
    return toolchain;
}

Toolchain load_toolchain(const std::string& path) { return parse_toolchain(read_text_file(path, largest_file), path); }

} // namespace qbecc::driver
