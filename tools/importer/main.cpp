// heddle-import REQUEST ANSWER: reads C++ and CUDA headers for the compiler, which runs it.

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <sstream>

#include "bind.hpp"
#include "index.hpp"

int main(int count, char** words) {
  using namespace heddle::imports;
  if (count != 3) {
    std::cerr << "heddle runs this program when a .hd file imports a header\n";
    return 2;
  }
  std::ostringstream bytes;
  bytes << std::ifstream(words[1], std::ios::binary).rdbuf();
  const std::optional<Request> request = decode<Request>(bytes.str());
  if (!request || request->version != kProtocolVersion) {
    std::cerr << "this heddle-import belongs to another version of Heddle\n";
    return 2;
  }
  std::ofstream answer(words[2], std::ios::binary);
  answer << (request->call.function.empty() ? encode(index_headers(*request))
                                            : encode(bind_call(*request)));
  answer.close();
  // Clang does not free all that it allocates, which a sanitized build would report.
  std::_Exit(answer ? EXIT_SUCCESS : EXIT_FAILURE);
}
