#include "system/output.hpp"

#include <cerrno>
#include <climits>
#include <cstdio>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace qbecc::driver {
namespace {

bool is_standard_output(std::string_view path) { return path == "-" || path == "/dev/stdout"; }

/// Such a path is a link to a file that somebody has open, which must not be replaced.
bool names_descriptor(std::string_view path) {
    return path == "/dev/stderr" || path.starts_with("/dev/fd/") || path.starts_with("/proc/");
}

void copy_to(const std::string& path, std::string_view bytes) {
    if (is_standard_output(path)) return print(bytes);
    Descriptor file(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    if (!file || !write_all(file.number(), bytes) || !file.close()) fail_to("write", path);
}

} // namespace

Output plan_output(const std::string& path, Writer writer) {
    std::optional<FileInfo> existing = is_standard_output(path) ? FileInfo{} : inspect(path);
    if (path.ends_with('/') || (existing && existing->is_directory)) {
        errno = EISDIR;
        fail_to("write", path);
    }
    if (existing && (!existing->is_regular || names_descriptor(path))) return {Output::Delivery::Copy, path};

    std::string real = follow_links(path);
    std::string beside = as_argument(std::string(directory_of(real)) + "." + unique_name());
    if (writer == Writer::Driver) return {Output::Delivery::Rename, real, beside};
    return {Output::Delivery::Rename, real, beside + "/" + std::string(file_name_of(path)), beside};
}

TemporaryDirectory::TemporaryDirectory(const std::string& path, std::string_view purpose) : directory_(path) {
    if (path.empty()) return;
    if (CleanupLock lock; mkdir(path.c_str(), 0700) == 0) return;
    fail_to("write", purpose);
}

Draft::Draft(const Output& output) : output_(output), directory_(output.directory, output.path), draft_(output.draft) {
    if (output.alias.empty()) return;
    char absolute[PATH_MAX];
    if (!realpath(output.directory.c_str(), absolute)) fail_to("write", output.path);
    if (CleanupLock lock; symlink(absolute, output.alias.c_str()) == 0) return;
    fail_to("write", output.alias);
}

bool Draft::write(std::string_view bytes) {
    constexpr size_t piece = 32 * 1024;
    is_written_here_ = true;
    if (output_.draft.empty() || pending_.size() + bytes.size() < piece) {
        pending_ += bytes;
        return true;
    }
    return flush() && store(bytes);
}

bool Draft::flush() {
    bool succeeded = store(pending_);
    pending_.clear();
    return succeeded;
}

bool Draft::store(std::string_view bytes) {
    if (!file_) {
        CleanupLock lock;
        file_ = Descriptor(open(output_.draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    }
    if (error_ == 0 && (!file_ || !write_all(file_.number(), bytes))) error_ = errno;
    return error_ == 0;
}

void Draft::check() const {
    errno = error_;
    if (error_ != 0) fail_to("write", output_.path);
}

void Draft::deliver() {
    if (output_.draft.empty()) return copy_to(output_.path, pending_);
    if (is_written_here_ && flush() && !file_.close()) error_ = errno;
    check();
    if (output_.delivery == Output::Delivery::Copy) copy_to(output_.path, read_file(output_.draft));
    if (output_.delivery == Output::Delivery::Rename && rename(output_.draft.c_str(), output_.path.c_str()) != 0)
        fail_to("write", output_.path);
}

} // namespace qbecc::driver
