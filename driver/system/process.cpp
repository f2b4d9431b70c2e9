#include "system/process.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/wait.h>
#include <tuple>
#include <unistd.h>

namespace qbecc::driver {
namespace {

std::string shell_quoted(const std::string& word) {
    constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+,-./:=@_";
    if (!word.empty() && word.find_first_not_of(plain) == std::string::npos) return word;
    std::string result(1, '\'');
    for (char letter : word) result += letter == '\'' ? std::string_view("'\\''") : std::string_view(&letter, 1);
    return result + '\'';
}

std::vector<char*> argument_vector(const Command& command) {
    std::vector<char*> pointers;
    for (const std::string& word : command.words) pointers.push_back(const_cast<char*>(word.c_str()));
    pointers.push_back(nullptr);
    return pointers;
}

std::vector<char*> environment_vector(const Command& command) {
    std::vector<char*> pointers;
    for (char** entry = environ; *entry; ++entry) pointers.push_back(*entry);
    for (const std::string& entry : command.environment)
        if (!getenv(entry.substr(0, entry.find('=')).c_str())) pointers.push_back(const_cast<char*>(entry.c_str()));
    pointers.push_back(nullptr);
    return pointers;
}

/// Gives our end and the child's.
std::pair<Descriptor, Descriptor> open_pipe(Process::Pipe kind, std::string_view program) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) fail_to("make a pipe to", program);
    if (kind != Process::Pipe::Input) return {Descriptor(ends[0]), Descriptor(ends[1])};
    constexpr int capacity = 1 << 20; // so that the backend seldom waits for the assembler
    fcntl(ends[1], F_SETPIPE_SZ, capacity);
    return {Descriptor(ends[1]), Descriptor(ends[0])};
}

int stream_of(Process::Pipe kind) {
    return kind == Process::Pipe::Input ? STDIN_FILENO : kind == Process::Pipe::Output ? STDOUT_FILENO : STDERR_FILENO;
}

} // namespace

std::string to_text(const Command& command) {
    Words words;
    for (const std::string& entry : command.environment) words.push_back(shell_quoted(entry));
    for (const std::string& word : command.words) words.push_back(shell_quoted(word));
    return join(words, " ");
}

std::string to_text(Ending ending) {
    if (ending.signal == 0) return "exited with status " + std::to_string(ending.status);
    return "was killed by signal " + std::to_string(ending.signal) + " (" + strsignal(ending.signal) + ")";
}

Process::Process(const Command& command, Pipe pipe) {
    std::vector<char*> arguments = argument_vector(command);
    std::vector<char*> environment = environment_vector(command);
    Descriptor childs_end;
    if (pipe != Pipe::None) std::tie(pipe_, childs_end) = open_pipe(pipe, arguments[0]);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = childs_end ? posix_spawn_file_actions_adddup2(&actions, childs_end.number(), stream_of(pipe)) : 0;
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t restored = signals_to_restore();
    posix_spawnattr_setsigdefault(&attributes, &restored);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    if (error == 0) {
        CleanupLock lock;
        posix_spawnattr_setsigmask(&attributes, &lock.previous_mask());
        pid_t process = 0;
        error = posix_spawn(&process, arguments[0], &actions, &attributes, arguments.data(), environment.data());
        if (error == 0) child_.process = process;
    }
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    errno = error;
    if (error != 0) fail_to("run", arguments[0]);
}

std::string Process::drain(size_t limit) {
    std::string kept;
    char buffer[16 * 1024];
    for (ssize_t count = 0; (count = read(pipe_.number(), buffer, sizeof buffer)) != 0;) {
        if (count < 0 && errno != EINTR) break;
        if (count > 0) kept.append(buffer, std::min<size_t>(count, limit - kept.size()));
    }
    return kept;
}

Ending Process::wait() {
    pipe_.close();
    // The child stays a zombie until it is off the list, so that its number cannot pass to a stranger.
    siginfo_t info = {};
    while (waitid(P_PID, child_.process, &info, WEXITED | WNOWAIT) != 0)
        if (errno != EINTR) fail_to("wait for", "a tool");
    CleanupLock lock;
    waitpid(std::exchange(child_.process, 0), nullptr, 0);
    return info.si_code == CLD_EXITED ? Ending{.status = info.si_status} : Ending{.signal = info.si_status};
}

int run_in_foreground(const Command& command) {
    Process program(command);
    std::signal(SIGINT, SIG_IGN);
    std::signal(SIGQUIT, SIG_IGN);
    Ending ending = program.wait();
    if (ending.signal == 0) return ending.status;
    if (ending.signal == SIGINT) die_of(SIGINT);
    if (ending.signal != SIGPIPE) print_to_error("qbecc: the program " + to_text(ending) + "\n");
    return 128 + ending.signal;
}

unsigned count_processors() {
    cpu_set_t processors;
    return sched_getaffinity(0, sizeof processors, &processors) == 0 ? CPU_COUNT(&processors) : 1;
}

} // namespace qbecc::driver
