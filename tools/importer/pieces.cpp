// Cuts the kept declarations out of the headers. Namespaces are written anew, and a class is cut
// around its optional members, so that those for the host stay behind.

#include "pieces.hpp"

#include <clang/AST/Attr.h>
#include <clang/AST/DeclCXX.h>

#include <algorithm>

#include "catalog.hpp"
#include "declarations.hpp"
#include "excerpt.hpp"
#include "reach.hpp"
#include "reach_names.hpp"

namespace heddle::imports {
namespace {

using namespace clang;

/// Declarations that share text, as in `typedef struct {...} Point;`, and so stay together.
struct Group {
  Span span;
  std::vector<const Decl*> decls;
};

/// Clang lets a device use what is `constexpr`. NVIDIA's compilers want to be told.
std::string missing_qualifiers(const Decl& decl) {
  if (has_written<CUDADeviceAttr>(decl) || has_written<CUDAConstantAttr>(decl)) return "";
  if (const auto* function = dyn_cast<FunctionDecl>(&decl)) {
    if (function->isDefaulted() || !function->isConstexpr()) return "";
    return has_written<CUDAHostAttr>(decl) ? "__device__ " : "__host__ __device__ ";
  }
  const auto* variable = dyn_cast<VarDecl>(&decl);
  if (variable == nullptr || variable->isStaticDataMember()) return "";
  return variable->getType()->isArrayType() || variable->getType()->isRecordType() ? "__device__ "
                                                                                   : "";
}

/// In bytes, the `#pragma pack` that holds for a class, or for those in a function. Else 0.
unsigned packing_of(const Decl& decl) {
  if (const auto* packing = decl.getAttr<MaxFieldAlignmentAttr>())
    return packing->getAlignment() / 8;
  const auto* function = dyn_cast<FunctionDecl>(&decl);
  if (function == nullptr) return 0;
  for (const Decl* local : written_in(*function)) {
    if (isa<RecordDecl>(local)) return packing_of(*local);
  }
  return 0;
}

class Cutter {
 public:
  Cutter(const SourceManager& sources, Excerpts& excerpts, const Reached& reached)
      : sources_(sources), excerpts_(excerpts), reached_(reached) {}

  /// Those of the kept declarations' neighbours that share their text.
  std::set<const Decl*> companions;

  /// Gives whether it kept anything.
  bool cut_namespace(const DeclContext& scope, int depth) {
    bool has_any = false;
    for (const Decl* decl : written_in(scope)) {
      const auto* space = dyn_cast<NamespaceDecl>(decl);
      if (space == nullptr) continue;
      if (!cut_namespace(*space, depth + 1) && !reached_.kept.contains(space)) continue;
      add_braces(*space, depth);
      has_any = true;
    }
    for (const Group& group : groups_of(scope)) {
      if (!is_kept(group)) continue;
      cut(group, "\n");
      add_packing(group);
      has_any = true;
    }
    return has_any;
  }

 private:
  /// One macro, or `namespace a::b {`, may open or close several at one location.
  void add_braces(const NamespaceDecl& space, int depth) {
    constexpr int kOutermost = 1000;
    const std::string name = space.isAnonymousNamespace() ? "" : " " + space.getNameAsString();
    excerpts_.add(space.getBeginLoc(), depth - kOutermost,
                  (space.isInline() ? "inline namespace" : "namespace") + name + " {\n");
    excerpts_.add(space.getRBraceLoc(), kOutermost - depth, "}  // namespace" + name + "\n");
  }

  void add_packing(const Group& group) {
    const unsigned bytes = packing_of(subject_of(*group.decls.front()));
    if (bytes == 0) return;
    const auto [file, begin, end] = group.span;
    excerpts_.add(sources_.getComposedLoc(file, begin), -1,
                  "#pragma pack(push, " + std::to_string(bytes) + ")");
    excerpts_.add(sources_.getComposedLoc(file, end), -2, "#pragma pack(pop)");
  }

  std::vector<Group> groups_of(const DeclContext& scope) const {
    std::vector<Group> groups;
    for (const Decl* decl : written_in(scope)) {
      if (isa<NamespaceDecl, EmptyDecl>(decl)) continue;
      Group group{excerpts_.span_of(*decl), {decl}};
      while (!groups.empty() && overlap(groups.back().span, group.span)) {
        const Group& earlier = groups.back();
        group.span.begin = std::min(group.span.begin, earlier.span.begin);
        group.span.end = std::max(group.span.end, earlier.span.end);
        group.decls.insert(group.decls.begin(), earlier.decls.begin(), earlier.decls.end());
        groups.pop_back();
      }
      groups.push_back(std::move(group));
    }
    return groups;
  }

  static bool overlap(const Span& a, const Span& b) {
    return a.file == b.file && a.begin < b.end && b.begin < a.end;
  }

  bool is_kept(const Group& group) const {
    return std::ranges::any_of(group.decls, [&](const Decl* decl) {
      return reached_.kept.contains(decl) || reached_.kept.contains(&subject_of(*decl));
    });
  }

  void cut(const Group& group, std::string suffix) {
    companions.insert(group.decls.begin(), group.decls.end());
    const Decl& last = subject_of(*group.decls.back());
    const StringRef text =
        sources_.getBufferData(group.span.file).slice(group.span.begin, group.span.end);
    if (!text.ends_with(";") && !text.ends_with("}")) suffix.insert(0, ";");

    Span rest = group.span;
    for (const Group& member : optional_members(group)) {
      excerpts_.copy({rest.file, rest.begin, member.span.begin}, nullptr, {}, "");
      if (is_kept(member)) cut(member, "");
      rest.begin = member.span.end;
    }
    excerpts_.copy(rest, dyn_cast<FunctionDecl>(&last), insertions_for(last), suffix);
  }

  /// Of the class that the group defines, if any. One that a macro writes cannot be cut.
  std::vector<Group> optional_members(const Group& group) {
    const auto* record = dyn_cast<CXXRecordDecl>(&subject_of(*group.decls.front()));
    if (record == nullptr || !record->isThisDeclarationADefinition()) return {};
    std::vector<Group> members = groups_of(*record);
    std::erase_if(members, [&](const Group& member) {
      const auto is_optional = [](const Decl* decl) { return is_optional_member(*decl); };
      const bool can_go = record->getBraceRange().getBegin().isFileID() &&
                          group.span.holds(member.span) &&
                          std::ranges::all_of(member.decls, is_optional);
      if (!can_go) companions.insert(member.decls.begin(), member.decls.end());
      return !can_go;
    });
    return members;
  }

  Insertions insertions_for(const Decl& decl) const {
    const std::string qualifiers = missing_qualifiers(decl);
    if (qualifiers.empty() || decl.getLocation().isMacroID()) return {};
    const SourceLocation start = cast<DeclaratorDecl>(decl).getInnerLocStart();
    return {{sources_.getDecomposedExpansionLoc(start).second, qualifiers}};
  }

  const SourceManager& sources_;
  Excerpts& excerpts_;
  const Reached& reached_;
};

}  // namespace

Failure extract_pieces(const Parsed& parsed, const FunctionDecl& caller, const Request& request,
                       Binding& binding) {
  const Catalog catalog(parsed.ast);
  Macros macros(parsed, request.code_namespace);
  Reached reached{&catalog};
  reach_from(caller, reached);
  // The copied text may need more than the call itself did, until a round adds nothing.
  while (reached.failure.message.empty()) {
    const std::size_t count = reached.kept.size();
    Excerpts excerpts(parsed, request.code_namespace, macros, reached);
    Cutter cutter(parsed.ast.getSourceManager(), excerpts, reached);
    cutter.cut_namespace(*parsed.ast.getTranslationUnitDecl(), 0);
    for (const Decl* decl : cutter.companions) reach_if_possible(*decl, reached);
    reach_unresolved(parsed.ast, excerpts.skipped_tokens, reached);
    reached.failure = excerpts.failure;
    if (reached.kept.size() > count) continue;
    binding.pieces = std::move(excerpts.pieces);
    binding.macros = std::move(excerpts.macros);
    break;
  }
  for (const std::string& line : reached.preamble)
    binding.pieces.insert({{Section::preamble}, line});
  binding.constant_bytes = reached.constant_bytes;
  binding.needs_half_types = reached.needs_half_types;
  return reached.failure;
}

}  // namespace heddle::imports
