#include "cli/ingest/registry_flags.h"

#include "stream/registry/framed_payloads.h"

namespace calve {

void AddRegistryFlags(CLI::App& command, HttpOptions& registry) {
  CLI::Option* url =
      command.add_option("--schema-registry", registry.base_url, "For Avro or JSON in Confluent's framing")
          ->type_name("URL");
  command.add_option("--schema-registry-auth", registry.basic_auth, "For its basic authentication")
      ->type_name("USER:PASSWORD")
      ->needs(url);
  command.add_option("--schema-registry-ca", registry.ca_file, "The authorities to trust for it")
      ->type_name("FILE")
      ->check(CLI::ExistingFile.description(""))
      ->needs(url);
}

IngestOptions WithRegistry(IngestOptions options, const HttpOptions& registry, const Runtime& runtime,
                           IngestMonitor& monitor) {
  const RegistryOptions settings{
      .http = registry,
      .retry = RegistryRetryPolicy(options.follow, [&monitor] { return monitor.stopping(); }),
      .on_reachable = [&monitor](bool reachable) { monitor.source_reachable = reachable; }};
  try {
    options.format.payloads = MakeFramedPayloads(settings, runtime);
  } catch (const Error& error) {
    throw error.At("--schema-registry");
  }
  return options;
}

}  // namespace calve
