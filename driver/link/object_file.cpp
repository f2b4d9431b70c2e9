#include "link/object_file.hpp"

#include <charconv>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "system/files.hpp"

namespace qbecc::driver {
namespace {

constexpr uint64_t header_size = 60; ///< of an archive's member
constexpr std::string_view archive_magic = "!<arch>\n";

/// Cut short, or empty, if it reaches past the end.
std::string_view slice(std::string_view bytes, uint64_t offset, uint64_t size = std::string_view::npos) {
    return offset < bytes.size() ? bytes.substr(offset, size) : std::string_view();
}

uint64_t little_endian(std::string_view bytes, uint64_t offset, unsigned size) {
    uint64_t number = 0;
    unsigned shift = 0;
    for (unsigned char byte : slice(bytes, offset, size)) {
        number |= uint64_t{byte} << shift;
        shift += 8;
    }
    return number;
}

uint64_t decimal(std::string_view digits) {
    uint64_t number = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), number);
    return number;
}

std::string_view until_zero(std::string_view bytes) { return bytes.substr(0, bytes.find('\0')); }

/// ELF64, little-endian.
GlobalNames names_in_elf(std::string_view bytes) {
    constexpr uint64_t header_size = 64;
    constexpr uint64_t symbol_size = 24;
    constexpr uint64_t symbol_table = 2;
    std::string_view headers = slice(bytes, little_endian(bytes, 0x28, 8));
    uint64_t count = little_endian(bytes, 0x3c, 2);
    if (count == 0) count = little_endian(headers, 0x20, 8);
    auto contents = [&](std::string_view header) {
        return slice(bytes, little_endian(header, 0x18, 8), little_endian(header, 0x20, 8));
    };

    GlobalNames names;
    for (uint64_t index = 0; index < count && index < headers.size() / header_size; ++index) {
        std::string_view header = slice(headers, index * header_size);
        if (little_endian(header, 4, 4) != symbol_table) continue;
        std::string_view strings = contents(slice(headers, little_endian(header, 0x28, 4) * header_size));
        for (std::string_view symbol = contents(header); !symbol.empty(); symbol = slice(symbol, symbol_size)) {
            bool is_local = little_endian(symbol, 4, 1) >> 4 == 0;
            Words& list = little_endian(symbol, 6, 2) != 0 ? names.defined : names.needed;
            if (!is_local) list.emplace_back(until_zero(slice(strings, little_endian(symbol, 0, 4))));
        }
        break;
    }
    return names;
}

GlobalNames names_in_coff(std::string_view bytes) {
    constexpr uint64_t symbol_size = 18;
    constexpr uint64_t external = 2;
    std::string_view table = slice(bytes, little_endian(bytes, 8, 4));
    uint64_t table_size = little_endian(bytes, 12, 4) * symbol_size;
    std::string_view strings = slice(table, table_size);

    GlobalNames names;
    for (std::string_view symbol = slice(table, 0, table_size); !symbol.empty();) {
        bool is_long = little_endian(symbol, 0, 4) == 0;
        std::string_view name = until_zero(is_long ? slice(strings, little_endian(symbol, 4, 4)) : slice(symbol, 0, 8));
        bool has_section_or_size = little_endian(symbol, 8, 6) != 0;
        if (little_endian(symbol, 16, 1) == external)
            (has_section_or_size ? names.defined : names.needed).emplace_back(name);
        symbol = slice(symbol, (1 + little_endian(symbol, 17, 1)) * symbol_size);
    }
    return names;
}

} // namespace

bool is_archive(std::string_view bytes) { return bytes.starts_with(archive_magic); }

std::vector<std::string_view> members_of(std::string_view archive) {
    std::vector<std::string_view> members;
    for (std::string_view rest = slice(archive, archive_magic.size()); rest.size() >= header_size;) {
        std::string_view name = rest.substr(0, 16);
        uint64_t size = decimal(rest.substr(48, 10));
        std::string_view member = slice(rest, header_size, size);
        if (name.starts_with("#1/")) { // BSD keeps a long name at the start of the member
            uint64_t length = decimal(name.substr(3));
            name = slice(member, 0, length);
            member = slice(member, length);
        }
        bool is_index = name.starts_with("/ ") || name.starts_with("//") || name.starts_with("/SYM64/") ||
                        name.starts_with("__.SYMDEF");
        if (!is_index) members.push_back(member);
        rest = slice(rest, header_size + size + size % 2);
    }
    return members;
}

Words paths_in_thin_archive(std::string_view bytes) {
    if (!bytes.starts_with("!<thin>\n")) return {};
    // After the index of symbols, if there is one, comes a member with a line `PATH/` for each file.
    std::string_view rest = slice(bytes, archive_magic.size());
    auto size = [&] { return decimal(slice(rest, 48, 10)); };
    if (!rest.starts_with("//")) rest = slice(rest, header_size + size() + size() % 2);
    if (!rest.starts_with("//")) return {};
    Words paths;
    for (const std::string& line : split(slice(rest, header_size, size()), '\n'))
        if (line.ends_with('/')) paths.push_back(line.substr(0, line.size() - 1));
    return paths;
}

GlobalNames names_in_object(std::string_view bytes) {
    constexpr uint64_t coff_amd64 = 0x8664;
    if (bytes.starts_with("\177ELF\2\1")) return names_in_elf(bytes);
    return little_endian(bytes, 0, 2) == coff_amd64 ? names_in_coff(bytes) : GlobalNames{};
}

std::vector<bool> choose_units(const std::vector<LinkUnit>& units, const Words& roots) {
    std::vector<bool> is_chosen(units.size());
    std::unordered_set<std::string_view> defined;
    std::vector<std::string_view> needed(roots.begin(), roots.end());
    auto choose = [&](size_t index) {
        is_chosen[index] = true;
        defined.insert(units[index].names.defined.begin(), units[index].names.defined.end());
        needed.insert(needed.end(), units[index].names.needed.begin(), units[index].names.needed.end());
    };

    std::unordered_map<std::string_view, size_t> offers;
    for (size_t index = 0; index < units.size(); ++index) {
        if (!units[index].is_optional) choose(index);
        for (const std::string& name : units[index].names.defined) offers.emplace(name, index);
    }
    for (size_t next = 0; next < needed.size(); ++next)
        if (auto offer = offers.find(needed[next]); offer != offers.end() && !defined.contains(needed[next]))
            choose(offer->second);
    return is_chosen;
}

} // namespace qbecc::driver
