#include "flink/catalog/stored_options.h"

#include "base/error.h"
#include "table/change/table_outline.h"

namespace calve::jni {

void RefuseSecretOptions(const Properties& options) {
  if (const auto key = FindCredential(options)) throw Error(ErrorKind::kUsage, RefusalToStore(*key));
}

}  // namespace calve::jni
