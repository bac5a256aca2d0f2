#include "cli/ingest/supervision.h"

#include "base/log.h"

namespace calve {
namespace {

std::shared_ptr<PatientCatalog> OpenPatientCatalog(const Context& context, bool follows, IngestMonitor& monitor) {
  CatalogConfig config = context.Config();
  // The waiting is done outside SQLite, where it can be seen and stopped.
  config.properties.try_emplace("sqlite.busy-timeout-ms", "200");
  const Runtime runtime = context.MakeRuntime();
  auto catalog = std::make_shared<PatientCatalog>(OpenCatalog(config, runtime), runtime, monitor, follows);
  if (!follows && !config.properties["uri"].contains("sqlite:")) catalog->RequireFirstAnswer();  // SQLite is only busy.
  return catalog;
}

}  // namespace

void AddMetricsFlags(CLI::App& command, MetricsFlags& flags) {
  CLI::Option* port = AddNumberFlag(
      command, "--metrics-port", 0, 65'535, [&](int64_t number) { flags.port = static_cast<int>(number); },
      "Serve /metrics, /healthz and /readyz; 0 takes a free port");
  port->type_name("PORT");
  const auto set_host = [&](const std::string& host) {
    if (host.empty()) Fail(ErrorKind::kUsage, "--metrics-host takes an address; 0.0.0.0 is every interface");
    flags.host = host;
  };
  command
      .add_option_function<std::string>("--metrics-host", set_host, "The address to serve them on (default: 127.0.0.1)")
      ->type_name("ADDRESS")
      ->needs(port);
}

void AddWatermarkFlags(CLI::App& command, WatermarkOptions& options) {
  command.add_option("--watermark", options.column, "The column of event time (default: the first timestamp)")
      ->type_name("COLUMN");
  const auto set_delay = [&](const std::string& text) {
    options.delay = ParseDuration(text).value_or(Milliseconds(-1));
    if (options.delay >= Milliseconds::zero()) return;
    Fail(ErrorKind::kUsage, "--watermark-delay takes a duration such as 30s or 5m, not {}", Quote(text));
  };
  command.add_option_function<std::string>("--watermark-delay", set_delay, "How late a record may come (default: 0s)")
      ->type_name("DURATION");
}

Supervision::Supervision(const Context& context, const IngestOptions& options, const MetricsFlags& flags,
                         IngestMonitor& monitor)
    : catalog_(OpenPatientCatalog(context, options.follow, monitor)) {
  if (!flags.port) return;
  status_ = std::make_unique<IngestStatus>(options, monitor, catalog_, context.OpenStorage(), context.MakeRuntime());
  server_ = std::make_unique<StatusServer>(*status_, flags.host, *flags.port);
  Log(LogLevel::kNotice, Format("Metrics:  {}/metrics", server_->url()));
}

}  // namespace calve
