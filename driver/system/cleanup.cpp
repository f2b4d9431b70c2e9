#include "system/cleanup.hpp"

#include <atomic>
#include <cerrno>
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <string_view>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace qbecc::driver {
namespace {

constexpr int stopping_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU};
constexpr int crashing_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
constexpr int ignored_signals[] = {SIGPIPE, SIGXFSZ};

/// The only mutable state that outlives a call: a signal handler has no other way to reach anything.
struct Registry {
    std::atomic_flag is_locked;
    Leftover* newest = nullptr;
    struct sigaction before_crash[std::size(crashing_signals)] = {};

    void lock() {
        while (is_locked.test_and_set(std::memory_order_acquire)) sched_yield();
    }
};

Registry& registry() {
    static constinit Registry instance;
    return instance;
}

/// A file, or a directory and the files in it. `readdir` would allocate, which a signal handler may not.
void remove_path(const std::string& path) {
    if (path.empty() || unlink(path.c_str()) == 0 || errno == ENOENT || rmdir(path.c_str()) == 0) return;
    int directory = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    alignas(dirent64) char entries[4096];
    for (long size = 0; (size = syscall(SYS_getdents64, directory, entries, sizeof entries)) > 0;) {
        for (long offset = 0; offset < size;) {
            const auto* entry = reinterpret_cast<const dirent64*>(entries + offset);
            unlinkat(directory, entry->d_name, 0);
            offset += entry->d_reclen;
        }
    }
    close(directory);
    rmdir(path.c_str());
}

/// Newest first, so that files go before their directory.
void clean_up() {
    registry().lock();
    for (Leftover* item = registry().newest; item; item = item->older)
        if (item->process) kill(item->process, SIGTERM);
    for (Leftover* item = registry().newest; item; item = item->older)
        if (item->process) end_process(item->process);
    for (Leftover* item = registry().newest; item; item = item->older) remove_path(item->path);
}

/// Puts back the earlier handler, which may be a sanitizer's, and lets the signal come again.
void on_crash(int signal) {
    constexpr std::string_view message =
        "qbecc: internal error: the compiler crashed\n"
        "qbecc: note: please report this, with the input, the command line and the output of 'qbecc --version'\n";
    [[maybe_unused]] ssize_t written = write(STDERR_FILENO, message.data(), message.size());
    clean_up();
    for (size_t index = 0; index < std::size(crashing_signals); ++index)
        sigaction(crashing_signals[index], &registry().before_crash[index], nullptr);
    raise(signal);
}

void handle(int signal, void (*handler)(int), struct sigaction* before = nullptr) {
    struct sigaction action = {};
    action.sa_handler = handler;
    sigfillset(&action.sa_mask);
    sigaction(signal, &action, before);
}

} // namespace

void install_signal_handlers() {
    for (int signal : stopping_signals) {
        struct sigaction before = {};
        handle(signal, die_of, &before);
        if (before.sa_handler == SIG_IGN) handle(signal, SIG_IGN); // as under nohup
    }
    for (size_t index = 0; index < std::size(crashing_signals); ++index)
        handle(crashing_signals[index], on_crash, &registry().before_crash[index]);
    for (int signal : ignored_signals) handle(signal, SIG_IGN);
    handle(SIGCHLD, SIG_DFL); // if it is ignored, exit statuses are lost
}

sigset_t signals_to_restore() {
    sigset_t signals;
    sigemptyset(&signals);
    for (int signal : ignored_signals) sigaddset(&signals, signal);
    return signals;
}

void die_of(int signal) {
    sigset_t signals;
    sigfillset(&signals);
    pthread_sigmask(SIG_SETMASK, &signals, nullptr);
    clean_up();
    handle(signal, SIG_DFL);
    sigdelset(&signals, signal);
    pthread_sigmask(SIG_SETMASK, &signals, nullptr);
    raise(signal);
    _exit(128 + signal);
}

CleanupLock::CleanupLock() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous_mask_);
    registry().lock();
}

CleanupLock::~CleanupLock() {
    registry().is_locked.clear(std::memory_order_release);
    pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr);
}

Leftover::Leftover(std::string path) : path(std::move(path)) {
    CleanupLock lock;
    older = registry().newest;
    if (older) older->newer = this;
    registry().newest = this;
}

Leftover::~Leftover() {
    remove_path(path);
    CleanupLock lock;
    if (process) end_process(process);
    if (older) older->newer = newer;
    (newer ? newer->older : registry().newest) = older;
}

void end_process(pid_t process) {
    constexpr int patience_in_milliseconds = 500;
    kill(process, SIGTERM);
    for (int waited = 0; waited < patience_in_milliseconds; ++waited) {
        if (waitpid(process, nullptr, WNOHANG) != 0) return;
        poll(nullptr, 0, 1);
    }
    kill(process, SIGKILL);
    waitpid(process, nullptr, 0);
}

} // namespace qbecc::driver
