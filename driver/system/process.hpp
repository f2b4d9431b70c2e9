// Child processes. A command is a list of words, and never goes through a shell.
#pragma once

#include "system/cleanup.hpp"
#include "system/files.hpp"

namespace qbecc::driver {

struct Command {
    Words words{};       ///< the first is the program's path
    Words environment{}; ///< `NAME=VALUE`, for the names that our own environment lacks
};

/// For people to read, quoted as a shell would need it.
std::string to_text(const Command& command);

struct Ending {
    int status = 0;
    int signal = 0; ///< that killed the process, if any
    bool succeeded() const { return status == 0 && signal == 0; }
};

/// Such as `exited with status 1`.
std::string to_text(Ending ending);

/// A running command. If it is not waited for, it is ended.
class Process {
public:
    /// At most one stream is a pipe to us, so neither side can block the other for ever. The rest are inherited.
    enum class Pipe { None, Input, Output, Errors };

    explicit Process(const Command& command, Pipe pipe = Pipe::None);

    /// False once the process has stopped reading.
    bool feed(std::string_view bytes) { return write_all(pipe_.number(), bytes); }
    /// Reads the pipe to its end, and keeps the first `limit` bytes.
    std::string drain(size_t limit);
    /// Closes the pipe first.
    Ending wait();

private:
    Descriptor pipe_; // first, so that an abandoned process is ended before it sees the end of its input
    Leftover child_;
};

/// Runs the user's own program, to which Ctrl-C then belongs. Gives the status that a shell would.
int run_in_foreground(const Command& command);

/// The processors that we may run on.
unsigned count_processors();

} // namespace qbecc::driver
