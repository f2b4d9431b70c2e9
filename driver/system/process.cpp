#include "system/process.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <spawn.h>
#include <sys/wait.h>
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

struct Pipe {
    Descriptor reading;
    Descriptor writing;
};

Pipe open_pipe(std::string_view program) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) fail_to("make a pipe to", program);
    return {Descriptor(ends[0]), Descriptor(ends[1])};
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

Process::Process(const Command& command, Pipes pipes) {
    std::vector<char*> arguments = argument_vector(command);
    std::vector<char*> environment = environment_vector(command);
    Pipe input = pipes == Pipes::InputAndErrors ? open_pipe(arguments[0]) : Pipe();
    Pipe output = pipes != Pipes::None && pipes != Pipes::Silent ? open_pipe(arguments[0]) : Pipe();
    input_ = std::move(input.writing);
    output_ = std::move(output.reading);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = 0;
    if (input_) {
        constexpr int capacity = 1 << 20; // so that the backend seldom waits for the assembler
        fcntl(input_.number(), F_SETPIPE_SZ, capacity);
        fcntl(input_.number(), F_SETFL, O_NONBLOCK);
        error = posix_spawn_file_actions_adddup2(&actions, input.reading.number(), STDIN_FILENO);
    }
    if (output_ && error == 0)
        error = posix_spawn_file_actions_adddup2(&actions, output.writing.number(),
                                                 pipes == Pipes::Output ? STDOUT_FILENO : STDERR_FILENO);
    for (int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
        if (pipes == Pipes::Silent && error == 0)
            error = posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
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

bool Process::feed(std::string_view bytes) {
    while (!bytes.empty()) {
        if (ssize_t count = write(input_.number(), bytes.data(), bytes.size()); count >= 0) {
            bytes.remove_prefix(count);
            continue;
        }
        if (errno != EAGAIN && errno != EINTR) return false;
        pollfd requests[] = {{input_.number(), POLLOUT, 0}, {output_.number(), POLLIN, 0}};
        if (poll(requests, std::size(requests), -1) > 0 && requests[1].revents != 0) listen();
    }
    return true;
}

/// A flood is first dropped, then cut off, which ends the tool.
void Process::listen() {
    constexpr size_t most_kept = 1 << 20;
    constexpr size_t most_heard = 64 << 20;
    char buffer[16 * 1024];
    ssize_t count = read(output_.number(), buffer, sizeof buffer);
    if (count < 0 && errno == EINTR) return;
    if (count <= 0 || (bytes_heard_ += count) > most_heard) {
        output_.close();
        if (bytes_heard_ > most_kept) heard_ += "\n[the rest is left out]\n";
    } else if (bytes_heard_ <= most_kept) {
        heard_.append(buffer, count);
    }
}

Ending Process::wait() {
    input_.close();
    while (output_) listen();
    // The child stays a zombie until it is off the list, so that its number cannot pass to a stranger.
    siginfo_t info = {};
    while (waitid(P_PID, child_.process, &info, WEXITED | WNOWAIT) != 0)
        if (errno != EINTR) fail_to("wait for", "a tool");
    CleanupLock lock;
    waitpid(std::exchange(child_.process, 0), nullptr, 0);
    return info.si_code == CLD_EXITED ? Ending{.status = info.si_status} : Ending{.signal = info.si_status};
}

int run_in_foreground(const Command& command) {
    if (!command.warm_up.empty()) {
        Command first{command.warm_up, command.environment};
        first.words.insert(first.words.begin(), command.words[0]);
        Process(first, Process::Pipes::Silent).wait(); // the real run will report any trouble
    }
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
