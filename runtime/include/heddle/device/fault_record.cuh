// What a kernel leaves for the host when a check fails. This header is also plain C++.
#pragma once

namespace heddle {

struct Fault {
  int site;  ///< Which check failed first, or 0 for none.
  long long index;
  long long extent;
  long long fetched;  ///< A scalar that the host waits for rides here, so that it waits only once.
};

}  // namespace heddle
