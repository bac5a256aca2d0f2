#pragma once

#include "flink/source/request.h"
#include "flink/source/split.h"

namespace calve::jni {

// kInvalid if the files hold values under the id that a column of the request had before it was retyped. It opens them
// only if there is such a column, so it serves where no snapshot is left to tell their schema. Fields inside lists and
// maps are not checked.
void RequireNoFormerValues(const Table& table, const SourceRequest& request, const FilesWork& work);

}  // namespace calve::jni
