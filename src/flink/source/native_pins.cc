// The native methods of NativePins.java.
#include <chrono>

#include "flink/bridge.h"
#include "table/changelog/consumer_tags.h"

namespace calve::jni {

CALVE_JNI(jlong, NativePins, open, jlong table, jstring name) {
  return Guarded(env, [&] {
    RetryPolicy retry = TagRetryPolicy(/*is_endless=*/false, [] { return false; });
    retry.total_timeout = std::chrono::seconds(30);  // Flink kills a TaskManager whose task takes minutes to cancel.
    return NewHandle(std::make_shared<CursorPins>(*FromHandle<Table>(table), FromJava(env, name), retry));
  });
}

CALVE_JNI(void, NativePins, pin, jlong pins, jstring cursor) {
  Guarded(env, [&] { FromHandle<CursorPins>(pins)->Hold(ParseCursor(FromJava(env, cursor))); });
}

CALVE_JNI(void, NativePins, noteCommitted, jlong pins, jstring cursor) {
  Guarded(env, [&] { FromHandle<CursorPins>(pins)->NoteCommitted(ParseCursor(FromJava(env, cursor))); });
}

CALVE_JNI(void, NativePins, tidy, jlong pins) {
  Guarded(env, [&] { FromHandle<CursorPins>(pins)->Tidy(); });
}

}  // namespace calve::jni
