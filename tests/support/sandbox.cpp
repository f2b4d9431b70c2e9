// A child's standard streams are unnamed files rather than pipes, so neither side ever blocks on the other.
#include "support/sandbox.hpp"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace qbecc::test {
namespace {

namespace fs = std::filesystem;

int checked(int result, const std::string& what) {
    if (result < 0) throw std::system_error(errno, std::generic_category(), what);
    return result;
}

std::string temporary_pattern() { return fs::temp_directory_path() / "qbecc-test-XXXXXX"; }

void write_all(int file, std::string_view contents) {
    while (!contents.empty())
        contents.remove_prefix(checked(int(::write(file, contents.data(), contents.size())), "write"));
}

std::string read_all(int file) {
    std::string contents;
    char piece[1 << 14];
    while (int size = checked(int(pread(file, piece, sizeof piece, off_t(contents.size()))), "read"))
        contents.append(piece, size);
    return contents;
}

int unnamed_file(std::string_view contents = {}) {
    std::string name = temporary_pattern();
    int file = checked(mkostemp(name.data(), O_CLOEXEC), name);
    unlink(name.c_str());
    write_all(file, contents);
    lseek(file, 0, SEEK_SET);
    return file;
}

} // namespace

std::string qbecc_path() { return build_path("bin/qbecc"); }
std::string build_path(std::string_view relative) { return fs::path(QBECC_BINARY_DIR) / relative; }
std::string source_path(std::string_view relative) { return fs::path(QBECC_SOURCE_DIR) / relative; }

bool is_installed(const std::string& program) {
    const char* path = std::getenv("PATH");
    for (std::string_view rest = path ? path : ""; !rest.empty();) {
        std::string_view folder = rest.substr(0, rest.find(':'));
        if (access((fs::path(folder) / program).c_str(), X_OK) == 0) return true;
        rest.remove_prefix(std::min(folder.size() + 1, rest.size()));
    }
    return false;
}

Process::Process(const Words& command, const std::string& folder, const Launch& launch)
    : out_(unnamed_file()), err_(unnamed_file()) {
    std::vector<char*> arguments;
    for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
    arguments.push_back(nullptr);

    int input = unnamed_file(launch.input);
    id_ = checked(fork(), "fork");
    setpgid(id_, 0); // in both processes, so that the group exists whichever runs first
    if (id_ == 0) {
        dup2(input, STDIN_FILENO);
        dup2(out_, STDOUT_FILENO);
        dup2(err_, STDERR_FILENO);
        std::signal(SIGINT, SIG_DFL); // a test runner in the background ignores it
        for (const std::string& entry : launch.environment) putenv(const_cast<char*>(entry.c_str()));
        if (chdir(folder.c_str()) == 0) execvp(arguments[0], arguments.data());
        perror(arguments[0]);
        _exit(127);
    }
    close(input);
}

Process::~Process() {
    if (id_ != 0) {
        kill(-id_, SIGKILL);
        waitpid(id_, nullptr, 0);
    }
    close(out_);
    close(err_);
}

Outcome Process::wait() {
    int status = 0;
    checked(waitpid(id_, &status, 0), "waitpid");
    id_ = 0;
    return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read_all(out_), read_all(err_)};
}

Sandbox::Sandbox() : root_(temporary_pattern()) { checked(mkdtemp(root_.data()) ? 0 : -1, root_); }

Sandbox::~Sandbox() {
    std::error_code ignored;
    fs::remove_all(root_, ignored);
}

std::string Sandbox::path(std::string_view name) const { return fs::path(root_) / name; }

std::string Sandbox::write(std::string_view name, std::string_view contents, bool executable) const {
    std::string full = path(name);
    fs::create_directories(fs::path(full).parent_path());
    int file = checked(open(full.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, executable ? 0755 : 0644), full);
    write_all(file, contents);
    close(file);
    return full;
}

std::string Sandbox::read(std::string_view name) const {
    int file = checked(open(path(name).c_str(), O_RDONLY | O_CLOEXEC), path(name));
    std::string contents = read_all(file);
    close(file);
    return contents;
}

bool Sandbox::has(std::string_view name) const { return fs::exists(path(name)); }

Words Sandbox::files() const {
    Words names;
    for (const auto& entry : fs::recursive_directory_iterator(root_))
        if (!entry.is_directory()) names.push_back(entry.path().lexically_relative(root_));
    std::sort(names.begin(), names.end());
    return names;
}

Outcome Sandbox::qbecc(Words arguments, const Launch& launch) const {
    arguments.insert(arguments.begin(), qbecc_path());
    return run(arguments, launch);
}

} // namespace qbecc::test
