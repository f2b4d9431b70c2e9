// Files and paths. Every failure is thrown, with the path and the system's reason.
#pragma once

#include <optional>
#include <utility>

#include "failure.hpp"

namespace qbecc::driver {

class Descriptor {
public:
    explicit Descriptor(int number = -1) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Descriptor() { close(); }

    int number() const { return number_; }
    explicit operator bool() const { return number_ >= 0; }
    /// False if the system reports a late write error.
    bool close();

private:
    int number_;
};

/// Fills any closed standard descriptor, so that no file of ours is taken for it. Using it still fails.
void reserve_standard_descriptors();

/// The most that we read of a source, an object or an archive.
constexpr size_t largest_input = size_t{1} << 30;

/// The path `-` is standard input.
std::string read_file(const std::string& path, size_t limit = largest_input);

/// Reads a response or toolchain file: drops a byte-order mark, and refuses what is not text.
std::string read_text_file(const std::string& path, size_t limit);

/// False on failure, with the reason in `errno`.
bool write_all(int descriptor, std::string_view bytes);

void print(std::string_view text);
void print_to_error(std::string_view text);

struct FileInfo {
    std::pair<uint64_t, uint64_t> identity; ///< the same for every path to one file
    uint64_t size = 0;
    bool is_regular = false;
    bool is_directory = false;
};

/// Follows symbolic links. Nothing if there is no such file, with the reason in `errno`.
std::optional<FileInfo> inspect(const std::string& path);
std::optional<FileInfo> inspect_standard_input();
bool is_symbolic_link(const std::string& path);
/// Where a chain of symbolic links ends, which need not exist.
std::string follow_links(std::string path);
bool is_program(const std::string& path);

/// The directories that match, where a component may have wildcards. Higher version numbers come first.
Words find_directories(const std::string& root, std::string_view pattern);

std::string_view file_name_of(std::string_view path);
/// Up to and with the last slash; empty if there is none.
std::string_view directory_of(std::string_view path);
/// With its dot; empty if there is none.
std::string_view extension_of(std::string_view path);
std::string_view stem_of(std::string_view path);

/// The same path, spelt so that no tool takes it for an option or a response file.
std::string as_argument(const std::string& path);

/// A name that no other process uses or can guess.
std::string unique_name();

Words split(std::string_view text, char separator);

} // namespace qbecc::driver
