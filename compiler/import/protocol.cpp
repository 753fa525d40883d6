// Messages are CBOR, since JSON has no infinity and a header need not be UTF-8.

#include "import/protocol.hpp"

#include <nlohmann/json.hpp>

namespace heddle::imports {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Place, file, line, column, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Remark, place, message, is_error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Failure, message, remarks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Parameter, kind, type, members)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Overload, place, parameters, least_arguments, most_arguments,
                                   obstacle)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Number, type, integer, real)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Entity, place, overloads, value, enumeration, obstacle)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Index, entities, own_files, system_files, absent_files, errors,
                                   failed_header)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Call, function, argument_types)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Piece, order, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Binding, failure, place, parameters, results, wrapper_head,
                                   wrapper_tail, pieces, macros, constant_bytes, needs_half_types)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, version, folder, cuda_include_folder, headers,
                                   include_folders, definitions, code_namespace, call)

std::string cuda_name_of(DType type) {
  switch (type) {
    case DType::boolean: return "bool";
    case DType::i32: return "int";
    case DType::f32: return "float";
    case DType::f64: return "double";
    default: return "heddle::" + std::string(name_of(type));
  }
}

template <class Message>
std::string encode(const Message& message) {
  std::string bytes;
  nlohmann::json::to_cbor(message, bytes);
  return bytes;
}

template <class Message>
std::optional<Message> decode(const std::string& bytes) {
  try {
    return nlohmann::json::from_cbor(bytes).get<Message>();
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

template std::string encode(const Request&);
template std::string encode(const Index&);
template std::string encode(const Binding&);
template std::optional<Request> decode(const std::string&);
template std::optional<Index> decode(const std::string&);
template std::optional<Binding> decode(const std::string&);

}  // namespace heddle::imports
