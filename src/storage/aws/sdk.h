#pragma once

namespace calve {

// Call before using anything of aws-sdk-cpp. Only the first call costs anything. The SDK is never shut down, so its
// clients may live until the process ends.
void StartAwsSdk();

}  // namespace calve
