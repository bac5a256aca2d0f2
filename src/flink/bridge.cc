#include "flink/bridge.h"

#include <limits>
#include <map>
#include <mutex>
#include <new>

#include "base/error.h"
#include "base/log.h"

namespace calve::jni {
namespace {

// Set once, when the library is loaded.
struct JavaSide {
  JavaVM* machine = nullptr;
  jclass native = nullptr;
  jclass string = nullptr;
  jmethodID encode = nullptr;
  jmethodID decode = nullptr;
  jmethodID fail = nullptr;
  jmethodID log = nullptr;
} java;

struct Handles {
  struct Entry {
    std::shared_ptr<void> object;
    std::type_index type;
  };

  std::mutex mutex;
  jlong last = 0;
  std::map<jlong, Entry> entries;
};

// Never destroyed: the JVM exits with threads still inside the library.
Handles& AllHandles() {
  static auto* const kHandles = new Handles;
  return *kHandles;
}

jsize JavaLength(size_t size) {
  if (size > std::numeric_limits<jsize>::max()) Fail(ErrorKind::kInvalid, "{} bytes are too many for Java", size);
  return static_cast<jsize>(size);
}

// `kind` is an ordinal of CalveException.Kind.
void Raise(JNIEnv* env, jint kind, std::string_view message) {
  env->CallStaticVoidMethod(java.native, java.fail, kind, BytesToJava(env, message));
}

void LogInJava(LogLevel level, std::string_view message) {
  JNIEnv* env = nullptr;
  const bool is_foreign = java.machine->GetEnv(reinterpret_cast<void**>(&env), JNI_VERSION_10) != JNI_OK;
  if (is_foreign && java.machine->AttachCurrentThreadAsDaemon(reinterpret_cast<void**>(&env), nullptr) != JNI_OK) {
    env = nullptr;
  }
  if (env == nullptr || env->ExceptionCheck() == JNI_TRUE) {
    LogToStandardError(level, message);
    return;
  }
  Guarded(env, [&] {
    jbyteArray bytes = BytesToJava(env, message);
    env->CallStaticVoidMethod(java.native, java.log, static_cast<jint>(level), bytes);
    env->DeleteLocalRef(bytes);
  });
  env->ExceptionClear();
  if (is_foreign) java.machine->DetachCurrentThread();
}

jclass KeepClass(JNIEnv* env, const char* name) {
  jclass found = env->FindClass(name);
  CheckJava(env);
  return static_cast<jclass>(env->NewGlobalRef(found));
}

jmethodID NativeMethod(JNIEnv* env, const char* name, const char* signature) {
  jmethodID method = env->GetStaticMethodID(java.native, name, signature);
  CheckJava(env);
  return method;
}

}  // namespace

void ThrowInJava(JNIEnv* env, const std::exception_ptr& failure) noexcept {
  constexpr jint kInternal = static_cast<jint>(ErrorKind::kOutcomeUnknown) + 1;
  if (env->ExceptionCheck() == JNI_TRUE) return;
  try {
    try {
      std::rethrow_exception(failure);
    } catch (const Error& error) {
      Raise(env, static_cast<jint>(error.kind()), error.what());
    } catch (const std::bad_alloc&) {
      Raise(env, kInternal, "out of native memory");
    } catch (const std::exception& error) {
      Raise(env, kInternal, error.what());
    }
  } catch (...) {
    if (env->ExceptionCheck() == JNI_FALSE) env->ThrowNew(env->FindClass("java/lang/Error"), "a native call failed");
  }
}

void CheckJava(JNIEnv* env) {
  if (env->ExceptionCheck() == JNI_TRUE) throw std::runtime_error("Java has thrown");
}

jlong RegisterHandle(std::shared_ptr<void> object, std::type_index type) {
  Handles& handles = AllHandles();
  const std::scoped_lock lock(handles.mutex);
  handles.entries.emplace(++handles.last, Handles::Entry{.object = std::move(object), .type = type});
  return handles.last;
}

std::shared_ptr<void> FindHandle(jlong handle, std::type_index type) {
  Handles& handles = AllHandles();
  const std::scoped_lock lock(handles.mutex);
  const auto found = handles.entries.find(handle);
  if (found == handles.entries.end() || found->second.type != type) {
    Fail(ErrorKind::kUsage, "a native object was used after it had been closed");
  }
  return found->second.object;
}

std::string FromJava(JNIEnv* env, jbyteArray bytes) {
  if (bytes == nullptr) return {};
  std::string result(env->GetArrayLength(bytes), '\0');
  env->GetByteArrayRegion(bytes, 0, JavaLength(result.size()), reinterpret_cast<jbyte*>(result.data()));
  return result;
}

std::string FromJava(JNIEnv* env, jstring text) {
  if (text == nullptr) return {};
  auto* bytes = static_cast<jbyteArray>(env->CallStaticObjectMethod(java.native, java.encode, text));
  CheckJava(env);
  std::string result = FromJava(env, bytes);
  env->DeleteLocalRef(bytes);
  return result;
}

std::vector<std::string> StringsFromJava(JNIEnv* env, jobjectArray strings) {
  std::vector<std::string> result(strings == nullptr ? 0 : env->GetArrayLength(strings));
  for (jsize at = 0; at < std::ssize(result); ++at) {
    auto* item = static_cast<jstring>(env->GetObjectArrayElement(strings, at));
    result[at] = FromJava(env, item);
    env->DeleteLocalRef(item);
  }
  return result;
}

jbyteArray BytesToJava(JNIEnv* env, std::string_view bytes) {
  jbyteArray result = env->NewByteArray(JavaLength(bytes.size()));
  CheckJava(env);
  env->SetByteArrayRegion(result, 0, JavaLength(bytes.size()), reinterpret_cast<const jbyte*>(bytes.data()));
  return result;
}

jstring ToJava(JNIEnv* env, std::string_view text) {
  jbyteArray bytes = BytesToJava(env, text);
  auto* result = static_cast<jstring>(env->CallStaticObjectMethod(java.native, java.decode, bytes));
  CheckJava(env);
  env->DeleteLocalRef(bytes);
  return result;
}

jobjectArray StringsToJava(JNIEnv* env, const std::vector<std::string>& strings) {
  jobjectArray result = env->NewObjectArray(JavaLength(strings.size()), java.string, nullptr);
  CheckJava(env);
  for (jsize at = 0; at < std::ssize(strings); ++at) {
    jstring item = ToJava(env, strings[at]);
    env->SetObjectArrayElement(result, at, item);
    env->DeleteLocalRef(item);
  }
  return result;
}

Properties PropertiesFromJava(JNIEnv* env, jobjectArray pairs) {
  const std::vector<std::string> strings = StringsFromJava(env, pairs);
  Properties properties;
  for (size_t at = 0; at + 1 < strings.size(); at += 2) properties[strings[at]] = strings[at + 1];
  return properties;
}

jobjectArray PropertiesToJava(JNIEnv* env, const Properties& properties) {
  std::vector<std::string> strings;
  for (const auto& [key, value] : properties) strings.insert(strings.end(), {key, value});
  return StringsToJava(env, strings);
}

CALVE_JNI(void, NativeHandle, release, jlong handle) {
  Guarded(env, [&] {
    Handles& handles = AllHandles();
    std::unique_lock lock(handles.mutex);
    const auto entry = handles.entries.extract(handle);
    lock.unlock();  // The object's end may take long.
  });
}

CALVE_JNI(jlong, NativeHandle, count) {
  return Guarded(env, [] {
    Handles& handles = AllHandles();
    const std::scoped_lock lock(handles.mutex);
    return static_cast<jlong>(handles.entries.size());
  });
}

extern "C" JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM* machine, void*) {
  JNIEnv* env = nullptr;
  if (machine->GetEnv(reinterpret_cast<void**>(&env), JNI_VERSION_10) != JNI_OK) return JNI_ERR;
  try {
    java = {.machine = machine,
            .native = KeepClass(env, "calve/flink/Native"),
            .string = KeepClass(env, "java/lang/String")};
    java.encode = NativeMethod(env, "encode", "(Ljava/lang/String;)[B");
    java.decode = NativeMethod(env, "decode", "([B)Ljava/lang/String;");
    java.fail = NativeMethod(env, "fail", "(I[B)V");
    java.log = NativeMethod(env, "log", "(I[B)V");
    ThrowOnBrokenInvariants();
    SetLogSink(LogInJava);
  } catch (const std::exception&) {
    return JNI_ERR;
  }
  return JNI_VERSION_10;
}

}  // namespace calve::jni
