// The native methods of Databases.java. A database's name is a namespace, with dots between its levels.
#include <utility>

#include "base/error.h"
#include "catalog/catalog.h"
#include "flink/bridge.h"
#include "flink/catalog/stored_options.h"

namespace calve::jni {
namespace {

Namespace SpaceFromJava(JNIEnv* env, jstring name) { return Split(FromJava(env, name), '.'); }

}  // namespace

CALVE_JNI(jobjectArray, Databases, list, jlong catalog) {
  return Guarded(env, [&] {
    std::vector<std::string> names;
    for (const Namespace& space : FromHandle<Catalog>(catalog)->ListNamespaces({})) names.push_back(Join(space, "."));
    return StringsToJava(env, names);
  });
}

CALVE_JNI(jobjectArray, Databases, tables, jlong catalog, jstring name) {
  return Guarded(env, [&] {
    std::vector<std::string> names;
    for (TableName& table : FromHandle<Catalog>(catalog)->ListTables(SpaceFromJava(env, name))) {
      names.push_back(std::move(table.name));
    }
    return StringsToJava(env, names);
  });
}

CALVE_JNI(jobjectArray, Databases, properties, jlong catalog, jstring name) {
  return Guarded(env, [&] {
    return PropertiesToJava(env, FromHandle<Catalog>(catalog)->NamespaceProperties(SpaceFromJava(env, name)));
  });
}

CALVE_JNI(jboolean, Databases, create, jlong handle, jstring name, jobjectArray pairs) {
  return Guarded(env, [&]() -> jboolean {
    const auto catalog = FromHandle<Catalog>(handle);
    const Namespace space = SpaceFromJava(env, name);
    const Properties properties = PropertiesFromJava(env, pairs);
    RefuseSecretOptions(properties);
    if (!catalog->CreateNamespace(space)) return JNI_FALSE;
    try {
      if (!properties.empty()) catalog->UpdateNamespaceProperties(space, properties, {});
    } catch (const Error&) {
      catalog->DropNamespace(space);
      throw;
    }
    return JNI_TRUE;
  });
}

CALVE_JNI(void, Databases, replaceProperties, jlong handle, jstring name, jobjectArray pairs) {
  Guarded(env, [&] {
    const auto catalog = FromHandle<Catalog>(handle);
    const Namespace space = SpaceFromJava(env, name);
    Properties set = PropertiesFromJava(env, pairs);
    std::vector<std::string> removed;
    for (const auto& [key, value] : catalog->NamespaceProperties(space)) {
      if (!set.contains(key)) {
        removed.push_back(key);
      } else if (set[key] == value) {
        set.erase(key);
      }
    }
    RefuseSecretOptions(set);
    if (!set.empty() || !removed.empty()) catalog->UpdateNamespaceProperties(space, set, removed);
  });
}

CALVE_JNI(void, Databases, drop, jlong catalog, jstring name) {
  Guarded(env, [&] { FromHandle<Catalog>(catalog)->DropNamespace(SpaceFromJava(env, name)); });
}

}  // namespace calve::jni
