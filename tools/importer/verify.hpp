#pragma once

#include <clang/AST/Expr.h>

#include "import/protocol.hpp"

namespace heddle::imports {

/// The variable in which a wrapper keeps what its call returns.
constexpr const char* kResultVariable = "result";

/// Parses the binding's pieces and wrapper without the headers, and compares what they mean with
/// what `call` does. The failure, if there is one, continues "the call ...".
Failure verify_copy(const clang::ASTContext& ast, const clang::CallExpr& call,
                    const Request& request, const Binding& binding);

}  // namespace heddle::imports
