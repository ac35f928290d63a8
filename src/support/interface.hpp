// The base of classes that are used through a pointer, and never copied.
#pragma once

namespace sheaf {

class Interface {
public:
    Interface() = default;
    Interface(const Interface &) = delete;
    Interface &operator=(const Interface &) = delete;
    virtual ~Interface() = default;
};

} // namespace sheaf
