// What a call means, in terms that do not depend on where its code stands.
#pragma once

#include <clang/AST/Expr.h>

#include <string>
#include <vector>

namespace heddle::imports {

struct Fact {
  std::string text;  ///< Such as "the number 5".
  int entity = 0;    ///< Tells namesakes apart. They are numbered as they are met.
  clang::SourceLocation location;
};

/// The first call in the statement that is not an operator's. Null if there is none.
const clang::CallExpr* first_call_in(const clang::Stmt& statement);

/// For all the user's code that the call runs, with its templates instantiated: what each name
/// resolves to, each type and its layout, each constant, and the answer of each concept. Of the
/// library it has only values and result types, which the stand-ins must share.
std::vector<Fact> facts_of(const clang::ASTContext& ast, const clang::CallExpr& call);

}  // namespace heddle::imports
