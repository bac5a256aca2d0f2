#pragma once

#include <jni.h>

#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeindex>
#include <utility>
#include <vector>

#include "spec/properties.h"

// Defines the static native method NAME of the class calve.flink.CLASS, with `env` before the given parameters. The
// body must be one call of Guarded().
#define CALVE_JNI(RESULT, CLASS, NAME, ...) \
  extern "C" JNIEXPORT RESULT JNICALL Java_calve_flink_##CLASS##_##NAME(JNIEnv* env, jclass __VA_OPT__(, ) __VA_ARGS__)

// What every native method shares: errors, handles and text.
namespace calve::jni {

// Leaves a CalveException pending, unless Java has thrown already.
void ThrowInJava(JNIEnv* env, const std::exception_ptr& failure) noexcept;

// Runs `body`, and turns whatever it throws into a Java exception.
template <typename Body>
std::invoke_result_t<Body> Guarded(JNIEnv* env, const Body& body) noexcept {
  try {
    return body();
  } catch (...) {
    ThrowInJava(env, std::current_exception());
    return std::invoke_result_t<Body>();
  }
}

// After a JNI call that can fail: unwinds to Guarded() if Java has thrown.
void CheckJava(JNIEnv* env);

// Java holds an object by a number that is never used again, so a stale or wrong one is an error and not a crash. The
// object lives until NativeHandle.close() and every call that is using it have ended.
jlong RegisterHandle(std::shared_ptr<void> object, std::type_index type);
std::shared_ptr<void> FindHandle(jlong handle, std::type_index type);

template <typename T>
jlong NewHandle(std::shared_ptr<T> object) {
  return RegisterHandle(std::move(object), typeid(T));
}

// `T` is exactly the type given to NewHandle().
template <typename T>
std::shared_ptr<T> FromHandle(jlong handle) {
  return std::static_pointer_cast<T>(FindHandle(handle, typeid(T)));
}

// Text is true UTF-8 here, not JNI's own form of it. Null reads as empty.
std::string FromJava(JNIEnv* env, jstring text);
std::string FromJava(JNIEnv* env, jbyteArray bytes);
std::vector<std::string> StringsFromJava(JNIEnv* env, jobjectArray strings);
jstring ToJava(JNIEnv* env, std::string_view text);
jbyteArray BytesToJava(JNIEnv* env, std::string_view bytes);
jobjectArray StringsToJava(JNIEnv* env, const std::vector<std::string>& strings);

// A map crosses as a String[] of keys and values in turn: see Native.flatten() and Native.unflatten().
Properties PropertiesFromJava(JNIEnv* env, jobjectArray pairs);
jobjectArray PropertiesToJava(JNIEnv* env, const Properties& properties);

}  // namespace calve::jni
