#include "system/files.hpp"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <climits>
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <poll.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "system/memory.hpp"

namespace qbecc::driver {
namespace {

/// Whether a failed read or write is worth another try, which it is once a non-blocking descriptor is ready.
bool can_retry(int descriptor, short event) {
    if (errno != EAGAIN) return errno == EINTR;
    pollfd request{descriptor, event, 0};
    poll(&request, 1, -1);
    return true;
}

std::string read_all(int descriptor, std::string_view name, size_t limit) {
    auto refuse = [&] { fail(quote(name) + " is larger than the limit of " + std::to_string(limit >> 20) + " MiB"); };
    struct stat status = {};
    if (fstat(descriptor, &status) != 0) fail_to("read", name);
    size_t expected = S_ISREG(status.st_mode) ? status.st_size : 0;
    if (expected > limit) refuse();

    constexpr size_t piece = 64 * 1024;
    prepare_heap_for(expected);
    std::string bytes(expected + 1, '\0');
    for (size_t size = 0;;) {
        if (size == bytes.size()) bytes.resize(size + piece);
        ssize_t count = read(descriptor, bytes.data() + size, bytes.size() - size);
        if (count < 0 && !can_retry(descriptor, POLLIN)) fail_to("read", name);
        if (count == 0) {
            bytes.resize(size);
            return bytes;
        }
        size += std::max<ssize_t>(count, 0);
        if (size > limit) refuse();
        if (expected == 0) prepare_heap_for(size);
    }
}

FileInfo describe(const struct stat& status) {
    auto size = static_cast<uint64_t>(status.st_size);
    return {{status.st_dev, status.st_ino}, size, S_ISREG(status.st_mode), S_ISDIR(status.st_mode)};
}

Words matching_entries(const std::string& path, const std::string& pattern) {
    Words names;
    if (DIR* directory = opendir(path.empty() ? "/" : path.c_str())) {
        while (const dirent* entry = readdir(directory))
            if (fnmatch(pattern.c_str(), entry->d_name, FNM_PERIOD) == 0) names.emplace_back(entry->d_name);
        closedir(directory);
    }
    auto rank = [](const std::string& name) {
        return std::pair(std::strtoul(name.c_str(), nullptr, 10), std::string_view(name));
    };
    std::sort(names.begin(), names.end(),
              [&](const auto& left, const auto& right) { return rank(left) > rank(right); });
    return names;
}

} // namespace

bool Descriptor::close() { return number_ < 0 || ::close(std::exchange(number_, -1)) == 0; }

void reserve_standard_descriptors() {
    for (int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
        if (fcntl(number, F_GETFD) < 0) open("/dev/null", number == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

std::string read_file(const std::string& path, size_t limit) {
    if (path == "-") return read_all(STDIN_FILENO, "standard input", limit);
    Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) fail_to("open", path);
    return read_all(file.number(), path, limit);
}

std::string read_text_file(const std::string& path, size_t limit) {
    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    std::string text = read_file(path, limit);
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
        fail(quote(path) + " is encoded as UTF-16", "save it as UTF-8");
    if (text.find('\0') != std::string::npos) fail(quote(path) + " holds a zero byte: it is a binary file, or UTF-16");
    if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
    return text;
}

bool write_all(int descriptor, std::string_view bytes) {
    while (!bytes.empty()) {
        ssize_t count = write(descriptor, bytes.data(), bytes.size());
        if (count >= 0)
            bytes.remove_prefix(count);
        else if (!can_retry(descriptor, POLLOUT))
            return false;
    }
    return true;
}

void print(std::string_view text) {
    if (!write_all(STDOUT_FILENO, text)) fail_to("write", "standard output");
}

void print_to_error(std::string_view text) { write_all(STDERR_FILENO, text); }

std::optional<FileInfo> inspect(const std::string& path) {
    struct stat status = {};
    return stat(path.c_str(), &status) == 0 ? std::optional(describe(status)) : std::nullopt;
}

std::optional<FileInfo> inspect_standard_input() {
    struct stat status = {};
    return fstat(STDIN_FILENO, &status) == 0 ? std::optional(describe(status)) : std::nullopt;
}

bool is_symbolic_link(const std::string& path) {
    struct stat status = {};
    return lstat(path.c_str(), &status) == 0 && S_ISLNK(status.st_mode);
}

std::string follow_links(std::string path) {
    constexpr int longest_chain = 40;
    for (int step = 0; step < longest_chain; ++step) {
        char buffer[PATH_MAX];
        ssize_t size = readlink(path.c_str(), buffer, sizeof buffer);
        if (size <= 0) return path;
        path.resize(buffer[0] == '/' ? 0 : directory_of(path).size());
        path.append(buffer, size);
    }
    errno = ELOOP;
    fail_to("follow", path);
}

bool is_program(const std::string& path) {
    std::optional<FileInfo> file = inspect(path);
    return file && file->is_regular && access(path.c_str(), X_OK) == 0;
}

Words find_directories(const std::string& root, std::string_view pattern) {
    Words paths = {pattern.starts_with('/') || !root.empty() ? root : "."};
    for (const std::string& component : split(pattern, '/')) {
        if (component.empty()) continue;
        bool has_wildcard = component.find('*') != std::string::npos;
        Words longer;
        for (const std::string& path : paths)
            for (const std::string& name : has_wildcard ? matching_entries(path, component) : Words{component})
                longer.push_back(path + "/" + name);
        paths = std::move(longer);
    }
    std::erase_if(paths, [](const std::string& path) { return !inspect(path).value_or(FileInfo{}).is_directory; });
    return paths;
}

std::string_view directory_of(std::string_view path) { return path.substr(0, path.rfind('/') + 1); }

std::string_view file_name_of(std::string_view path) { return path.substr(directory_of(path).size()); }

std::string_view stem_of(std::string_view path) {
    std::string_view name = file_name_of(path);
    return name.substr(0, name.rfind('.'));
}

std::string_view extension_of(std::string_view path) { return file_name_of(path).substr(stem_of(path).size()); }

std::string as_argument(const std::string& path) {
    return path.starts_with('-') || path.starts_with('@') ? "./" + path : path;
}

std::string unique_name() {
    uint64_t number = 0;
    if (getentropy(&number, sizeof number) != 0) fail_to("get", "random bytes");
    char digits[16];
    return "qbecc-" + std::string(digits, std::to_chars(digits, std::end(digits), number, 36).ptr);
}

Words split(std::string_view text, char separator) {
    Words pieces;
    for (size_t start = 0; start <= text.size();) {
        size_t end = std::min(text.find(separator, start), text.size());
        pieces.emplace_back(text.substr(start, end - start));
        start = end + 1;
    }
    return pieces;
}

} // namespace qbecc::driver
