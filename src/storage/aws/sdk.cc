#include "storage/aws/sdk.h"

#include <aws/core/Aws.h>
#include <aws/crt/io/EventLoopGroup.h>
#include <aws/crt/io/HostResolver.h>

#include <memory>

namespace calve {
namespace {

// The SDK's own copies of these are statics, whose destructors would stop its event loop under threads that still use
// it. A second reference that is never dropped keeps them whole to the end.
struct StartedSdk {
  Aws::SDKOptions options;
  std::shared_ptr<Aws::Crt::Io::ClientBootstrap> bootstrap;
  std::shared_ptr<Aws::Crt::Io::TlsConnectionOptions> tls;

  StartedSdk() {
    options.ioOptions.clientBootstrap_create_fn = [this] {
      Aws::Crt::Io::EventLoopGroup loop(1);  // It serves only the search for credentials.
      Aws::Crt::Io::DefaultHostResolver resolver(loop, 8, 30);
      return bootstrap = std::make_shared<Aws::Crt::Io::ClientBootstrap>(loop, resolver);
    };
    options.ioOptions.tlsConnectionOptions_create_fn = [this] {
      auto defaults = Aws::Crt::Io::TlsContextOptions::InitDefaultClient();
      const Aws::Crt::Io::TlsContext context(defaults, Aws::Crt::Io::TlsMode::CLIENT);
      return tls = std::make_shared<Aws::Crt::Io::TlsConnectionOptions>(context.NewConnectionOptions());
    };
    Aws::InitAPI(options);
  }
};

}  // namespace

void StartAwsSdk() { [[maybe_unused]] static const auto* const kStarted = new StartedSdk; }

}  // namespace calve
