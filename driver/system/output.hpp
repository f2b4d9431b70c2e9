// An output appears whole or not at all: it is written as a draft, which takes its place only after success.
#pragma once

#include "system/cleanup.hpp"
#include "system/files.hpp"

namespace qbecc::driver {

struct Output {
    enum class Delivery {
        None,   ///< an intermediate file: the draft is all there is
        Rename, ///< the draft lies beside the file that it replaces
        Copy,   ///< to standard output, a device or a pipe
    };
    Delivery delivery = Delivery::None;
    std::string path{};
    std::string draft{};     ///< empty if text is held in memory
    std::string directory{}; ///< made to hold the draft, if not empty
    std::string alias{};     ///< a symbolic link to that directory, which `draft` goes through, if not empty
};

enum class Writer {
    Driver,
    Tool, ///< which may record the file's name, and leave files of its own beside it
};

/// Decides how `path` will be written, and touches nothing. An output that is to be copied gets no draft here.
Output plan_output(const std::string& path, Writer writer);

/// Does nothing if the path is empty.
class TemporaryDirectory {
public:
    explicit TemporaryDirectory(const std::string& path, std::string_view purpose);

private:
    Leftover directory_;
};

/// An output on its way. Without `deliver`, nothing is left of it.
class Draft {
public:
    explicit Draft(const Output& output);

    /// For a draft that no tool writes. After a failure it returns false, and `check` throws the reason.
    bool write(std::string_view bytes);
    void check() const;
    void deliver();

private:
    bool flush();
    bool store(std::string_view bytes);

    const Output& output_;
    TemporaryDirectory directory_;
    Leftover draft_;
    Descriptor file_;
    std::string pending_;
    bool is_written_here_ = false;
    int error_ = 0;
};

} // namespace qbecc::driver
