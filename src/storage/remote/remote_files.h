#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/remote/connection.h"

// Storage's calls of the same names, on a remote store.
namespace calve {

// A store that would not refuse a taken name gets a kIo error, before anything is put at `file`. False is
// certain: after a request that got no answer, all but success is a kOutcomeUnknown error.
bool CreateRemoteIfAbsent(const RemoteFile& file, std::string_view bytes);

std::optional<FileInfo> StatRemote(const RemoteFile& file);

// Only the names that begin with `start`.
std::vector<FileInfo> ListRemote(const RemoteFile& folder, std::string_view start);

void DeleteRemote(const std::vector<RemoteFile>& files);
void CreateRemoteFolder(const RemoteFile& folder);
void DeleteEmptyRemoteFolders(const RemoteFile& folder);

}  // namespace calve
