#include <atomic>
#include <cstdlib>
#include <filesystem>

#include "base/log.h"
#include "cli/access_file.h"
#include "cli/command.h"
#include "cli/print.h"
#include "cli/stop_signals.h"
#include "server/server.h"

namespace calve {
namespace {

struct ServeFlags {
  ServerOptions server;
  std::optional<std::string> access_file;
  bool maintains = false;
  ServedUpkeep::Options upkeep;
};

// The embedded catalog knows its folder by its real path. Other engines record the one that they were given.
void AdmitWarehouseAsSpelled(const CatalogChoice& choice, const CatalogConfig& catalog, ServerOptions& server) {
  const char* variable = std::getenv("CALVE_WAREHOUSE");  // NOLINT(concurrency-mt-unsafe): nothing sets any
  const std::string given = choice.warehouse.value_or(variable != nullptr ? variable : "warehouse");
  std::error_code absent;
  const std::filesystem::path spelled = std::filesystem::absolute(given, absent).lexically_normal();
  if (std::filesystem::equivalent(spelled, GetString(catalog.properties, "warehouse"), absent)) {
    server.allowed_locations.push_back(spelled);
  }
}

void Serve(ServeFlags flags, const Context& context) {
  if (flags.access_file) flags.server.access = ReadAccessFile(*flags.access_file);
  if (flags.maintains) flags.server.upkeep = flags.upkeep;
  const CatalogConfig catalog = ResolveCatalog(context.choice);
  AdmitWarehouseAsSpelled(context.choice, catalog, flags.server);
  const Runtime runtime = context.MakeRuntime();
  std::atomic<bool> stop = false;
  const StopSignals signals(stop);
  {
    const CatalogServer server(catalog, flags.server, runtime);
    Print(server.url() + "\n");
    while (!stop) runtime.clock->Sleep(Milliseconds(50));
  }
  Log(LogLevel::kNotice, "stopped");
}

}  // namespace

void AddServeCommand(CLI::App& program, Context& context) {
  CLI::App& command = AddCommand(
      program, "serve", "Share the catalog with other engines by Iceberg's REST protocol, and show it as a web page",
      {"calve serve", "calve serve --host 0.0.0.0 --access access.yaml --tls-cert cert.pem --tls-key key.pem"});
  const auto flags = std::make_shared<ServeFlags>();
  ServerOptions& server = flags->server;
  // An unset variable in a script must not turn a guard off.
  const CLI::Validator not_empty([](const std::string& text) { return text.empty() ? "it is empty" : ""; }, "");
  const auto add = [&](const char* name, const char* type, auto& value, const char* help) {
    return command.add_option(name, value, help)->type_name(type)->check(not_empty)->allow_extra_args(false);
  };
  add("--host", "ADDRESS", server.host, "To listen on (default: 127.0.0.1). Any but loopback needs --access");
  AddNumberFlag(
      command, "--port", 0, 65535, [&server](int64_t port) { server.port = static_cast<int>(port); },
      "Default: 8181. 0 takes any that is free");
  add("--access", "FILE", flags->access_file, "The clients, with their tokens and grants, in YAML");
  CLI::Option* certificate = add("--tls-cert", "FILE", server.certificate_file, "Speak TLS, with this chain in PEM");
  certificate->needs(add("--tls-key", "FILE", server.key_file, "Its private key, in PEM")->needs(certificate));
  add("--allow-host", "NAME", server.allowed_hosts, "A name by which clients know the server. May be repeated");
  add("--allow-location", "FOLDER", server.allowed_locations,
      "A place for tables besides the warehouse. May be repeated");
  AddSizeFlag(
      command, "--max-body-size", [&server](int64_t bytes) { server.most_body_bytes = bytes; },
      "Limit on one request (default: 64MiB)");
  command.add_flag("--maintain", flags->maintains, "Keep up the tables that have upkeep on, as new ones then do");
  AddMemoryFlags(command, [flags](int64_t bytes) { flags->upkeep.memory_bytes = bytes; }, flags->upkeep.spill_folder);
  command.callback([flags, &context] { Serve(*flags, context); });
}

}  // namespace calve
