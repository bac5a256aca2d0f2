// The native methods of NativeReader.java.
#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <utility>

#include "flink/bridge.h"
#include "flink/source/split_reader.h"

namespace calve::jni {
namespace {

// A batch as ArrowRows.java reads it: the number of rows and each array's offset, the change types, and then three
// buffers for each array, parents before children. These are the members of Arrow's C data interface, with each buffer
// in a ByteBuffer, whose bounds Java checks.
class LentRows {
 public:
  explicit LentRows(SourceRows rows) : rows_(std::move(rows)), numbers_{rows_.rows->num_rows()} {
    for (const auto& column : rows_.rows->column_data()) Add(*column);
  }

  const std::string& position() const { return rows_.position; }

  // Good for as long as this lives.
  jobjectArray ToJava(JNIEnv* env) {
    jobjectArray buffers =
        env->NewObjectArray(static_cast<jsize>(buffers_.size() + 2), env->FindClass("java/nio/ByteBuffer"), nullptr);
    CheckJava(env);
    jsize at = 0;
    const auto lend = [&](const void* bytes, int64_t size) {
      if (bytes != nullptr && size > 0) {
        jobject buffer = env->NewDirectByteBuffer(const_cast<void*>(bytes), std::min<int64_t>(size, INT32_MAX));
        CheckJava(env);
        env->SetObjectArrayElement(buffers, at, buffer);
        env->DeleteLocalRef(buffer);
      }
      ++at;
    };
    lend(numbers_.data(), std::ssize(numbers_) * int64_t{sizeof(int64_t)});
    lend(rows_.types.data(), std::ssize(rows_.types));
    for (const arrow::Buffer* buffer : buffers_) {
      lend(buffer != nullptr ? buffer->data() : nullptr, buffer != nullptr ? buffer->size() : 0);
    }
    return buffers;
  }

 private:
  void Add(const arrow::ArrayData& array) {
    numbers_.push_back(array.offset);
    for (size_t at = 0; at < 3; ++at) buffers_.push_back(at < array.buffers.size() ? array.buffers[at].get() : nullptr);
    for (const auto& child : array.child_data) Add(*child);
  }

  SourceRows rows_;
  std::vector<int64_t> numbers_;
  std::vector<const arrow::Buffer*> buffers_;
};

struct OpenReader {
  OpenReader(Table table, SourceRequest request) : splits(std::move(table), std::move(request)) {}

  SplitReader splits;
  std::unique_ptr<RowsCursor> cursor;
  std::optional<LentRows> lent;
};

}  // namespace

CALVE_JNI(jlong, NativeReader, open, jlong table, jstring request) {
  return Guarded(env, [&] {
    return NewHandle(
        std::make_shared<OpenReader>(*FromHandle<Table>(table), ParseSourceRequest(FromJava(env, request))));
  });
}

CALVE_JNI(jboolean, NativeReader, begin, jlong handle, jstring split, jstring position) {
  return Guarded(env, [&] {
    const auto reader = FromHandle<OpenReader>(handle);
    reader->cursor.reset();
    reader->cursor = reader->splits.Open(FromJava(env, split), FromJava(env, position));
    return static_cast<jboolean>(reader->cursor->is_endless());
  });
}

CALVE_JNI(jobjectArray, NativeReader, next, jlong handle) {
  return Guarded(env, [&]() -> jobjectArray {
    const auto reader = FromHandle<OpenReader>(handle);
    reader->lent.reset();
    std::optional<SourceRows> rows = reader->cursor ? reader->cursor->Next() : std::nullopt;
    return rows ? reader->lent.emplace(*std::move(rows)).ToJava(env) : nullptr;
  });
}

CALVE_JNI(jstring, NativeReader, position, jlong handle) {
  return Guarded(env, [&] { return ToJava(env, FromHandle<OpenReader>(handle)->lent.value().position()); });
}

}  // namespace calve::jni
