#include "storage/hdfs/web_hdfs.h"

#include <algorithm>
#include <utility>

#include "base/json_reader.h"
#include "storage/hdfs/hadoop_user.h"
#include "storage/location.h"
#include "storage/remote/over_http.h"

namespace calve {
namespace {

bool IsAmong(const std::string& addresses, const std::string& authority) {
  return std::ranges::any_of(Split(addresses, ','), [&](const std::string& each) {
    return Trim(each) == authority || Trim(each).ends_with("://" + authority);
  });
}

// A table can name any location.
void RefuseTokenForStranger(const StoreSettings& settings) {
  if (FirstProperty(settings.properties, {"hdfs.delegation-token"}).empty()) return;
  const std::optional<RemoteLocation> home = ParseRemoteLocation(FirstProperty(settings.properties, {"warehouse"}));
  if (home && home->scheme == settings.scheme && home->authority == settings.authority) return;
  Fail(ErrorKind::kUsage,
       "hdfs.delegation-token goes only to the warehouse's name node and those in hdfs.http-address, "
       "and {} is neither",
       Quote(settings.authority));
}

// The port in an hdfs:// location is that of Hadoop's own protocol, so the usual one for HTTP takes its place.
std::vector<std::string> NameNodeUrls(const StoreSettings& settings) {
  const std::string& authority = settings.authority;
  const size_t colon = authority.find(':', authority.rfind(']') + 1);
  std::string host = authority.substr(0, colon);
  const std::string for_host = FirstProperty(settings.properties, {"hdfs.http-address." + host});
  const bool is_web = settings.scheme != "hdfs";
  const bool is_tls = settings.scheme == "swebhdfs";
  std::string addresses = for_host.empty() ? FirstProperty(settings.properties, {"hdfs.http-address"}) : for_host;
  const bool is_spelled_out = is_web && colon != std::string::npos;
  const bool is_configured = is_spelled_out ? IsAmong(addresses, authority) : !addresses.empty() || host.empty();
  if (!is_configured) RefuseTokenForStranger(settings);
  if (is_spelled_out) addresses = authority;
  if (host.empty()) host = FirstProperty(settings.properties, {"hdfs.host"});
  if (addresses.empty() && host.empty()) Fail(ErrorKind::kUsage, "it names no name node. Give hdfs.http-address");
  if (addresses.empty()) addresses = Format("{}:{}", host, is_tls ? 9871 : 9870);
  std::vector<std::string> urls;
  for (const std::string& each : Split(addresses, ',')) {
    urls.push_back(Format("{}{}", each.contains("://") ? "" : (is_tls ? "https://" : "http://"), Trim(each)));
  }
  return urls;
}

std::string HadoopUser(const StorageProperties& properties) {
  if (std::string user = FirstProperty(properties, {"hdfs.user"}); !user.empty()) return user;
  return DefaultHadoopUser();
}

struct RemoteException {
  std::string name;
  std::string message;
};

RemoteException ExceptionIn(const HttpResponse& response) {
  try {
    const JsonDocument document(response.body);
    const JsonView exception = document.root().Get("RemoteException");
    return {exception.StringOrEmpty("exception"), exception.StringOrEmpty("message")};
  } catch (const Error&) {
    return {};
  }
}

bool IsStandby(const HttpResponse& response) {
  if (response.status < 400) return false;
  const RemoteException exception = ExceptionIn(response);
  return exception.name == "StandbyException" || exception.message.contains("StandbyException");
}

}  // namespace

WebHdfs::WebHdfs(const StoreSettings& settings)
    : properties_(settings.properties), token_(FirstProperty(properties_, {"hdfs.delegation-token"})) {
  const std::string user = token_.empty() ? HadoopUser(properties_) : "";
  if (!token_.empty()) identity_ = "&delegation=" + EscapeForUrl(token_);
  if (!user.empty()) identity_ = "&user.name=" + EscapeForUrl(user);
  for (const std::string& url : NameNodeUrls(settings)) name_nodes_.push_back(StoreClient(url, properties_, "hdfs"));
}

HttpResponse WebHdfs::AskNameNode(const HttpRequest& request, std::shared_ptr<HttpClient>& asked) {
  const size_t first = active_;
  for (size_t tried = 0;; ++tried) {
    const size_t index = (first + tried) % name_nodes_.size();
    asked = name_nodes_[index];
    HttpResponse response;
    try {
      response = asked->Send(request);
    } catch (const Error& error) {
      // It may have acted, so only the caller can go on to the next.
      active_ = (index + 1) % name_nodes_.size();
      throw Error(error.kind(), Format("{} (hdfs.http-address gives the name node's HTTP address)", error.what()));
    }
    if (IsStandby(response) && tried + 1 < name_nodes_.size()) continue;
    active_ = index;
    return response;
  }
}

std::string WebHdfs::Call(const char* method, const std::string& key, const std::string& operation,
                          std::optional<std::string_view> body) {
  HttpRequest request{.method = method,
                      .path = Format("/webhdfs/v1/{}?op={}{}", EscapeKey(key), operation, identity_),
                      .headers = {{"Content-Type", "application/octet-stream"}, {"X-XSRF-HEADER", "calve"}}};
  std::shared_ptr<HttpClient> server;
  HttpResponse response = AskNameNode(request, server);
  if (response.status == 307) {
    const std::string target = HeaderOf(response, "location");
    const size_t scheme_end = target.find("://");
    const size_t path = scheme_end == std::string::npos ? scheme_end : target.find('/', scheme_end + 3);
    if (path == std::string::npos || (server->url().starts_with("https:") && !target.starts_with("https:"))) {
      Fail(ErrorKind::kIo, "{} points to a data node without TLS, or to none", server->url());
    }
    const auto name_node = std::ranges::find(name_nodes_, server);
    server = StoreClient(target.substr(0, path), properties_, "hdfs");
    request.path = target.substr(path);
    request.body = body.value_or("");
    response = server->Send(request);
    // A standby lets a write begin, and only its data node is refused.
    if (IsStandby(response)) active_ = (name_node - name_nodes_.begin() + 1) % name_nodes_.size();
  } else if (body && response.status / 100 == 2) {
    Fail(ErrorKind::kIo, "{} names no data node to write to", server->url());
  }
  if (response.status / 100 != 2) FailFor(*server, response);
  return std::move(response.body);
}

void WebHdfs::FailFor(const HttpClient& server, const HttpResponse& response) const {
  RemoteException exception = ExceptionIn(response);
  if (!token_.empty() && exception.message.contains(token_)) exception.message = "the delegation token is refused";
  if (exception.name.empty() && response.status == 401) {
    throw CredentialsRefused(Format("{} asks who we are. Give hdfs.delegation-token or hdfs.user", server.url()));
  }
  if (exception.name.empty() && response.status < 500) {
    Fail(ErrorKind::kIo, "{} answers {}, and not as WebHDFS does. Check hdfs.http-address", server.url(),
         response.status);
  }
  const std::string detail = exception.name.empty() ? "" : Format("{}: {}", exception.name, exception.message);
  if (response.status != 403 || exception.name == "AccessControlException" || exception.name == "InvalidToken") {
    FailWithStatus(server, response.status, detail);
  }
  // Every other exception of the file system comes as 403 too.
  constexpr auto kPassing = std::to_array<std::string_view>(
      {"StandbyException", "RetriableException", "SafeModeException", "IOException", "AlreadyBeingCreatedException",
       "RecoveryInProgressException", "ConnectException", "SocketTimeoutException", "BlockMissingException"});
  const bool passes = std::ranges::contains(kPassing, exception.name) || IsStandby(response);
  throw HdfsRefusal(Error(passes ? ErrorKind::kUnavailable : ErrorKind::kIo,
                          Format("{} answers {}", server.url(), detail.substr(0, detail.find('\n')))),
                    exception.name);
}

}  // namespace calve
