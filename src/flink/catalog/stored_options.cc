#include "flink/catalog/stored_options.h"

#include "base/error.h"
#include "table/change/table_outline.h"

namespace calve::jni {

void RefuseSecretOptions(const Properties& options) {
  for (const auto& [key, shown] : Redacted(options)) {
    if (!IsClientSetting(key) || shown == options.at(key)) continue;
    Fail(ErrorKind::kUsage, "{} would be stored for every reader to see. Give it to the catalog instead", Quote(key));
  }
}

}  // namespace calve::jni
