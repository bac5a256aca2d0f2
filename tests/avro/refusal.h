#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <string>

#include "base/error.h"

namespace calve {

inline void ExpectError(const std::function<void()>& work, const std::string& saying,
                        ErrorKind kind = ErrorKind::kInvalid) {
  try {
    work();
    ADD_FAILURE() << "expected an error that says: " << saying;
  } catch (const Error& error) {
    EXPECT_THAT(error.what(), testing::HasSubstr(saying));
    EXPECT_EQ(error.kind(), kind) << error.what();
  }
}

}  // namespace calve
