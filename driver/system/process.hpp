// Child processes. A command is a list of words, and never goes through a shell.
#pragma once

#include "system/cleanup.hpp"
#include "system/files.hpp"

namespace qbecc::driver {

struct Command {
    Words words{};       ///< the first is the program's path
    Words environment{}; ///< `NAME=VALUE`, for the names that our own environment lacks
    Words warm_up{}; ///< arguments for a silent run first, so that the servers that it starts hold none of our streams
    Words gate{};    ///< more arguments, with which it does nothing until its standard input ends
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
    /// The standard streams that are pipes to us. The rest are inherited, or with `Silent` lead nowhere.
    enum class Pipes { None, Silent, Output, Errors, InputAndErrors };

    explicit Process(const Command& command, Pipes pipes = Pipes::None);

    /// False once the process has stopped reading. It listens meanwhile, so neither side can block the other.
    bool feed(std::string_view bytes);
    /// Ends the input, and listens to the end.
    Ending wait();
    /// The start of what it has written to us.
    const std::string& heard() const { return heard_; }

private:
    void listen();

    Descriptor input_; // first, so that an abandoned process is ended before it sees the end of its input
    Descriptor output_;
    Leftover child_;
    std::string heard_;
    size_t bytes_heard_ = 0;
};

/// Runs the user's own program, to which Ctrl-C then belongs. Gives the status that a shell would.
int run_in_foreground(const Command& command);

/// The processors that we may run on.
unsigned count_processors();

} // namespace qbecc::driver
