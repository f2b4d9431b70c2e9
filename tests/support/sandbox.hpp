// What tests need to use qbecc as a user does: a temporary folder, files in it, and processes started without a shell.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace qbecc::test {

using Words = std::vector<std::string>;

std::string qbecc_path();                           ///< the driver that was built with these tests
std::string build_path(std::string_view relative);  ///< within the build tree
std::string source_path(std::string_view relative); ///< within the source tree
bool is_installed(const std::string& program);      ///< on PATH; when it is not, GTEST_SKIP

struct Outcome {
    int status = 0; ///< the exit status, or 128 plus the signal that ended the process
    std::string out;
    std::string err;
};

struct Launch {
    std::string input = {}; ///< standard input
    Words environment = {}; ///< `NAME=value` entries that add to or replace this process's
};

/// A process in a group of its own. If it is still there at destruction, the group is killed.
class Process {
public:
    Process(const Words& command, const std::string& folder, const Launch& launch);
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    ~Process();

    int id() const { return id_; }
    Outcome wait();

private:
    int id_ = 0;
    int out_;
    int err_;
};

/// An empty folder that lasts as long as the object. Names are relative to it, and processes start in it.
class Sandbox {
public:
    Sandbox();
    Sandbox(const Sandbox&) = delete;
    Sandbox& operator=(const Sandbox&) = delete;
    ~Sandbox();

    const std::string& root() const { return root_; }
    std::string path(std::string_view name) const;

    /// Creates the folders on the way, and returns the file's full path.
    std::string write(std::string_view name, std::string_view contents, bool executable = false) const;
    std::string read(std::string_view name) const;
    bool has(std::string_view name) const;
    Words files() const; ///< all that is not a folder, at any depth, sorted

    Process start(const Words& command, const Launch& launch = {}) const { return {command, root_, launch}; }
    Outcome run(const Words& command, const Launch& launch = {}) const { return start(command, launch).wait(); }
    Outcome qbecc(Words arguments, const Launch& launch = {}) const;

private:
    std::string root_;
};

} // namespace qbecc::test
