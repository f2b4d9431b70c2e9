// A diagnostic before it has a file and a line. The parser throws one to give up on a line or a definition.
#pragma once

#include <vector>

#include "qbecc/diagnostic.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace qbecc {

struct Problem {
    Location location; ///< the token there is marked
    std::string message;
    std::string replacement{}; ///< for that token
    Location note_location{};
    std::string note{}; ///< empty if there is none
    Severity severity = Severity::Error;
};

/// What was found so far. Whoever adds to it stops once it is full.
class Problems {
public:
    /// A limit of zero is none.
    explicit Problems(unsigned error_limit) : error_limit_(error_limit) {}

    void add(Problem problem) {
        error_count_ += problem.severity == Severity::Error;
        list_.push_back(std::move(problem));
    }
    /// Forgets all but the first `count`.
    void truncate(size_t count) {
        for (; list_.size() > count; list_.pop_back()) error_count_ -= list_.back().severity == Severity::Error;
    }
    const std::vector<Problem>& list() const { return list_; }
    unsigned error_count() const { return error_count_; }
    /// One error past the limit, which shows that some are left out.
    bool is_full() const { return error_limit_ != 0 && error_count_ > error_limit_; }

private:
    std::vector<Problem> list_;
    unsigned error_count_ = 0;
    unsigned error_limit_;
};

template <class... Pieces> [[gnu::cold, gnu::noinline]] std::string join(Pieces... pieces) {
    Text text;
    (text << ... << pieces);
    return std::string(text.view());
}

/// In quotes, after its sigil if it has one, and cut short if it is very long.
std::string quote(std::string_view text, std::string_view sigil = "");

/// Finds the name that a misspelt one most likely meant.
class Speller {
public:
    explicit Speller(std::string_view written);
    void consider(std::string_view candidate);
    /// Adds the best candidate, if there is a likely one, to the message and as the replacement.
    Problem with_suggestion(Problem problem, std::string_view sigil = "") const;

private:
    std::string_view written_;
    std::string_view best_;
    size_t best_distance_;
};

} // namespace qbecc
