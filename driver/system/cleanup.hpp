// Nothing outlives the driver: no temporary file and no child, whether it returns, fails or is stopped by a signal.
//
// Each such thing is a `Leftover`, on one list that the signal handler walks. The list's lock also blocks signals, and
// the handler never gives it back. So whatever is created under the lock is either on the list or never comes to be.
#pragma once

#include <csignal>
#include <string>
#include <sys/types.h>

namespace qbecc::driver {

/// Also makes a closed pipe and a file size limit into errors from `write`.
void install_signal_handlers();

/// The signals that a child must get back in their default state.
sigset_t signals_to_restore();

/// Ends the driver as `signal` would have, after cleaning up.
[[noreturn]] void die_of(int signal);

/// Nothing may allocate while it is held: the thread in the handler may have been stopped inside `malloc`.
class CleanupLock {
public:
    CleanupLock();
    CleanupLock(const CleanupLock&) = delete;
    ~CleanupLock();
    const sigset_t& previous_mask() const { return previous_mask_; }

private:
    sigset_t previous_mask_;
};

/// A file, a directory or a process. It is on the list for as long as it exists.
struct Leftover {
    explicit Leftover(std::string path = {});
    Leftover(const Leftover&) = delete;
    ~Leftover(); ///< removes the file, or the directory and the files in it

    std::string path;  ///< need not exist yet
    pid_t process = 0; ///< changed only under the lock
    Leftover* older = nullptr;
    Leftover* newer = nullptr;
};

/// Asks a child to end, insists if it does not, and reaps it.
void end_process(pid_t process);

} // namespace qbecc::driver
