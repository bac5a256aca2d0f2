#include "storage/open_storage.h"

#include "storage/local_storage.h"

namespace calve {

std::shared_ptr<Storage> OpenStorage(StorageConfig /*config*/, Runtime /*runtime*/) { return LocalStorage(); }

}  // namespace calve
