#pragma once

#include <jni.h>

#include <memory>
#include <string>

#include "catalog/config.h"

// A NativeCatalog's handle is FromHandle<Catalog>(), and a NativeTable's is FromHandle<Table>().
namespace calve::jni {

// What the options of CREATE CATALOG mean. They are those of Iceberg's own Flink catalog, but that a `warehouse` alone
// is the embedded catalog.
CatalogConfig CatalogFromFlinkOptions(const std::string& name, Properties options);

// From the parts of its namespace, and then its name.
TableName TableNameFromJava(JNIEnv* env, jobjectArray parts);

}  // namespace calve::jni
