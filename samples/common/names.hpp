// A table of definitions, which refuses a name that is defined twice or not at all.
#pragma once

#include <list>
#include <unordered_map>

#include "common/source.hpp"

namespace sample {

/// Definitions keep their addresses, and are visited in the order in which they were made.
template <class Definition> class Names {
public:
    /// `noun` is what errors call a definition.
    explicit Names(std::string_view noun) : noun_(noun) {}
    Names(Names&&) = default;

    Definition& define(std::string_view name, Definition definition) {
        if (has(name)) fail(name, "the ", noun_, " '", name, "' is already defined");
        return *(by_name_[name] = &definitions_.emplace_back(std::move(definition)));
    }

    bool has(std::string_view name) const { return by_name_.contains(name); }

    Definition& operator[](std::string_view name) const {
        if (!has(name)) fail(name, "there is no ", noun_, " named '", name, "'");
        return *by_name_.at(name);
    }

    bool empty() const { return definitions_.empty(); }
    size_t size() const { return definitions_.size(); }
    auto begin() { return definitions_.begin(); }
    auto end() { return definitions_.end(); }
    auto begin() const { return definitions_.begin(); }
    auto end() const { return definitions_.end(); }

private:
    std::string_view noun_;
    std::list<Definition> definitions_;
    std::unordered_map<std::string_view, Definition*> by_name_;
};

} // namespace sample
