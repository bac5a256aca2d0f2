#pragma once

#include <string>

namespace calve {

// Who we are to Hadoop's services unless a property says: HADOOP_USER_NAME, or the user of this process.
std::string DefaultHadoopUser();

}  // namespace calve
