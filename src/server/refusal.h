#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"

namespace calve {

// How the REST protocol tells one failure from another. Clients act on both parts.
struct RestFault {
  int status = 0;
  std::string_view type;
};

namespace fault {
inline constexpr RestFault kBadRequest{.status = 400, .type = "BadRequestException"};
inline constexpr RestFault kIllegalArgument{.status = 400, .type = "IllegalArgumentException"};
inline constexpr RestFault kNotAuthorized{.status = 401, .type = "NotAuthorizedException"};
inline constexpr RestFault kForbidden{.status = 403, .type = "ForbiddenException"};
inline constexpr RestFault kNotFound{.status = 404, .type = "NotFoundException"};
inline constexpr RestFault kNoNamespace{.status = 404, .type = "NoSuchNamespaceException"};
inline constexpr RestFault kNoTable{.status = 404, .type = "NoSuchTableException"};
inline constexpr RestFault kNoView{.status = 404, .type = "NoSuchViewException"};
inline constexpr RestFault kWrongMethod{.status = 405, .type = "MethodNotAllowedException"};
inline constexpr RestFault kUnsupported{.status = 406, .type = "UnsupportedOperationException"};
inline constexpr RestFault kExists{.status = 409, .type = "AlreadyExistsException"};
inline constexpr RestFault kNotEmpty{.status = 409, .type = "NamespaceNotEmptyException"};
inline constexpr RestFault kCommitFailed{.status = 409, .type = "CommitFailedException"};
inline constexpr RestFault kTooLarge{.status = 413, .type = "RequestTooLargeException"};
inline constexpr RestFault kUnprocessable{.status = 422, .type = "UnprocessableEntityException"};
inline constexpr RestFault kServer{.status = 500, .type = "ServiceFailureException"};
inline constexpr RestFault kOutcomeUnknown{.status = 500, .type = "CommitStateUnknownException"};
inline constexpr RestFault kUnavailable{.status = 503, .type = "ServiceUnavailableException"};
}  // namespace fault

// An error that knows its answer. To the layers below, which it may pass through, it is a request that is wrong.
class RestRefusal : public Error {
 public:
  RestRefusal(RestFault fault, const std::string& message) : Error(ErrorKind::kUsage, message), fault_(fault) {}

  RestFault fault() const { return fault_; }

 private:
  RestFault fault_;
};

template <typename... Args>
[[noreturn]] void RefuseWith(RestFault fault, fmt::format_string<Args...> format, Args&&... args) {
  throw RestRefusal(fault, Format(format, std::forward<Args>(args)...));
}

}  // namespace calve
