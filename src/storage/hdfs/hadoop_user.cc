#include "storage/hdfs/hadoop_user.h"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

namespace calve {

std::string DefaultHadoopUser() {
  if (const char* name = secure_getenv("HADOOP_USER_NAME"); name != nullptr && *name != '\0') return name;
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  getpwuid_r(geteuid(), &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? found->pw_name : "calve";
}

}  // namespace calve
