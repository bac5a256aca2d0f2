#pragma once

#include <string_view>

#include "spec/properties.h"

// A table's options in Flink are its properties, and these three.
namespace calve::jni {

inline constexpr std::string_view kPartitioningOption = "partitioning";
inline constexpr std::string_view kFormatVersionOption = "format-version";
inline constexpr std::string_view kLocationOption = "location";

// kUsage if one is a client's secret, which every reader of the catalog would see.
void RefuseSecretOptions(const Properties& options);

}  // namespace calve::jni
