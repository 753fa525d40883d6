#pragma once

#include <clang/AST/Decl.h>

#include "import/protocol.hpp"
#include "parse.hpp"

namespace heddle::imports {

/// Fills in the code that `caller` needs from the user's headers.
/// The failure, if there is one, continues "the call ...".
Failure extract_pieces(const Parsed& parsed, const clang::FunctionDecl& caller,
                       const Request& request, Binding& binding);

}  // namespace heddle::imports
