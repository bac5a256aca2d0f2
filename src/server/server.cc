#include "server/server.h"

#include <unistd.h>

#include <array>
#include <utility>

#include "base/log.h"
#include "server/routes/router.h"

namespace calve {
namespace {

constexpr size_t kMostConnections = 512;
constexpr size_t kMostRequestsOnConnection = 10'000;
constexpr std::chrono::seconds kPatienceWithClients{15};

std::vector<std::string> NamesOfServer(const ServerOptions& options) {
  std::vector<std::string> names = options.allowed_hosts;
  names.push_back(options.host);
  std::array<char, 256> machine{};
  if (!IsLoopback(options.host) && gethostname(machine.data(), machine.size() - 1) == 0) {
    names.emplace_back(machine.data());
  }
  return names;
}

void CheckExposure(const ServerOptions& options) {
  if (IsLoopback(options.host)) return;
  if (!options.access) {
    Fail(ErrorKind::kUsage,
         "other machines could reach {}, and change every table. Say who may with --access, or keep to 127.0.0.1",
         Quote(options.host));
  }
  if (options.key_file.empty()) {
    Log(LogLevel::kWarning, "without --tls-cert and --tls-key, or a proxy that speaks TLS, tokens travel in the clear");
  }
}

}  // namespace

struct CatalogServer::State {
  Service service;
  std::unique_ptr<HttpListener> listener;  // Last, so that requests end before what they use.
};

CatalogServer::CatalogServer(const CatalogConfig& catalog, const ServerOptions& options, const Runtime& runtime) {
  CheckExposure(options);
  const auto served =
      std::make_shared<ServedCatalog>(catalog, options.allowed_locations, options.access.has_value(), runtime);
  state_ = std::make_unique<State>(Service{.catalog = served,
                                           .authenticator = {options.access, runtime.clock},
                                           .origins = {NamesOfServer(options), !options.key_file.empty()},
                                           .most_body_bytes = options.most_body_bytes,
                                           .runtime = runtime,
                                           .serializer = std::make_unique<MetadataSerializer>()});
  Service& service = state_->service;
  if (options.upkeep) service.upkeep = std::make_unique<ServedUpkeep>(served, *options.upkeep, runtime);
  try {
    state_->listener = std::make_unique<HttpListener>(
        ListenerOptions{.host = options.host,
                        .port = options.port,
                        .certificate_file = options.certificate_file,
                        .key_file = options.key_file,
                        .most_connections = kMostConnections,
                        .most_requests_on_connection = kMostRequestsOnConnection,
                        .patience = kPatienceWithClients},
        [&service](const IncomingRequest& request) { return Respond(service, request); });
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kIo) throw;
    Fail(ErrorKind::kIo, "cannot listen on port {} of {}: {}. Choose another --port or --host", options.port,
         Quote(options.host), error.what());
  }
  Log(LogLevel::kNotice, Format("serving {}{}", served->Describe(),
                                options.access ? "" : " to everyone on this machine; --access asks for tokens"));
}

CatalogServer::~CatalogServer() = default;

const std::string& CatalogServer::url() const { return state_->listener->url(); }

}  // namespace calve
