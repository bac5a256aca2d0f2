#include "catalog/nessie/tree.h"

#include <algorithm>
#include <array>
#include <functional>
#include <set>
#include <utility>

#include "catalog/names.h"
#include "spec/codec/json.h"

namespace calve {
namespace {

constexpr size_t kLongestNessieKey = 500;
constexpr size_t kMostNessieLevels = 20;

// The settings of Nessie's Java client, with or without "nessie." before them, as HttpService names them.
Properties NessieServiceProperties(Properties properties) {
  const auto get = [&](std::string_view key) {
    return GetString(properties, Format("nessie.{}", key), GetString(properties, key));
  };
  constexpr std::array<std::pair<std::string_view, std::string_view>, 8> kNames = {
      {{"authentication.token", "token"},
       {"authentication.username", "rest.auth.basic.username"},
       {"authentication.password", "rest.auth.basic.password"},
       {"authentication.oauth2.token-endpoint", "oauth2-server-uri"},
       {"authentication.oauth2.client-scopes", "scope"},
       {"authentication.aws.region", "rest.signing-region"},
       {"transport.read-timeout", "rest.client.socket-timeout-ms"},
       {"transport.connect-timeout", "rest.client.connection-timeout-ms"}}};
  for (const auto& [theirs, ours] : kNames) {
    if (const std::string value = get(theirs); !value.empty()) properties.emplace(ours, value);
  }
  properties.emplace("scope", "");
  properties.emplace("token-exchange-enabled", "false");
  if (const std::string secret = get("authentication.oauth2.client-secret"); !secret.empty()) {
    properties.emplace("credential", Format("{}:{}", get("authentication.oauth2.client-id"), secret));
  }
  if (properties.contains("credential") && !properties.contains("oauth2-server-uri")) {
    Fail(ErrorKind::kUsage, "OAuth2 needs authentication.oauth2.token-endpoint");
  }
  const std::string type = ToLower(get("authentication.type"));
  if (type == "bearer") {
    properties.emplace("rest.auth.type", "oauth2");
  } else if (!type.empty()) {
    properties.emplace("rest.auth.type", type == "aws" ? "sigv4" : type);
  }
  return properties;
}

void WriteKeyJson(JsonWriter& out, const NessieKey& key) {
  const auto is_bad = [](const std::string& level) {
    return level.empty() || std::ranges::any_of(level, [](unsigned char c) { return c < ' '; });
  };
  const std::string text = Join(key, "");
  if (key.empty() || key.size() > kMostNessieLevels || text.size() > kLongestNessieKey || !IsUtf8(text) ||
      std::ranges::any_of(key, is_bad)) {
    Fail(ErrorKind::kUsage, "{} cannot be a name in Nessie", Quote(Join(key, ".")));
  }
  out.BeginObject().ArrayMember("elements", key, std::mem_fn(&JsonWriter::String)).EndObject();
}

NessieKey ReadKeyJson(const JsonView& json) {
  return ReadArrayMember(json, "elements", [](const JsonView& level) { return std::string(level.String()); });
}

// In a URL a dot parts the levels, and U+001D stands for one within a level.
std::string KeyInUrl(NessieKey key) {
  for (std::string& level : key) std::ranges::replace(level, '.', '\x1d');
  return EscapeForUrl(Join(key, "."));
}

std::string TreePath(const std::string& reference, const std::string& hash) {
  return Format("/trees/{}{}{}", EscapeForUrl(reference), !hash.empty() || reference.contains('/') ? "%40" : "",
                EscapeForUrl(hash));
}

}  // namespace

NessieTree::NessieTree(const Properties& properties, Runtime runtime)
    : reference_(GetString(properties, "ref")),
      hash_(GetString(properties, "ref.hash")),
      author_(GetString(properties, "user", "calve")),
      service_(NessieServiceProperties(properties), std::move(runtime)) {
  if (service_.url().ends_with("/v1")) {
    Fail(ErrorKind::kUsage, "Calve speaks version 2 of Nessie's API. Give a `uri` that ends in /api/v2");
  }
  if (reference_.empty() && !hash_.empty()) Fail(ErrorKind::kUsage, "ref.hash needs `ref`");
}

std::string NessieTree::Describe() const {
  return Format("the Nessie catalog at {}{}{}", service_.url(), reference_.empty() ? "" : " on ", reference_);
}

std::string NessieTree::ReferencePath() const { return TreePath(reference_.empty() ? "-" : reference_, hash_); }

NessieReading NessieTree::Read(const std::vector<NessieKey>& keys) {
  JsonWriter out;
  out.BeginObject().ArrayMember("requestedKeys", keys, WriteKeyJson).EndObject();
  const ServiceCall call{
      .method = "POST", .path = ReferencePath() + "/contents", .json = out.Finish(), .repeatable = true};
  return service_.Send(call).ReadJson([&](const JsonView& json) {
    const JsonView reference = json.Get("effectiveReference");
    NessieReading reading{.reference = std::string(reference.Get("name").String()),
                          .hash = std::string(reference.Get("hash").String()),
                          .is_branch = reference.Get("type").String() == "BRANCH" && hash_.empty(),
                          .contents = std::vector<NessieContent>(keys.size())};
    for (const JsonView& item : json.ItemsOrEmpty("contents")) {
      const NessieKey key = ReadKeyJson(item.Get("key"));
      const JsonView content = item.Get("content");
      for (size_t i = 0; i < keys.size(); ++i) {
        if (keys[i] != key) continue;
        reading.contents[i] = {.type = std::string(content.Get("type").String()),
                               .id = content.StringOrEmpty("id"),
                               .metadata_location = content.StringOrEmpty("metadataLocation"),
                               .properties = ReadPropertiesMember(content, "properties"),
                               .json = content.Text()};
      }
    }
    return reading;
  });
}

std::vector<NessieKey> NessieTree::List(const NessieKey& parent, std::string_view type) {
  std::string query = "/entries?filter=" + EscapeForUrl(Format("size(entry.keyElements) == {}", parent.size() + 1));
  if (!parent.empty()) {
    if (Get(parent).type != kNessieNamespace) FailNoNamespace(parent);
    query += "&prefix-key=" + KeyInUrl(parent);
  }
  std::vector<NessieKey> keys;
  std::set<std::string> seen;
  for (std::string path = ReferencePath() + query; !path.empty();) {
    if (!seen.insert(path).second)
      Fail(ErrorKind::kInvalid, "the pages of a listing by {} go in a circle", service_.url());
    path = service_.Send({.path = path}).ReadJson([&](const JsonView& page) {
      for (const JsonView& entry : page.ItemsOrEmpty("entries")) {
        NessieKey key = ReadKeyJson(entry.Get("name"));
        if (entry.Get("type").String() == type && key.size() == parent.size() + 1 &&
            std::equal(parent.begin(), parent.end(), key.begin())) {
          keys.push_back(std::move(key));
        }
      }
      if (!page.Find("hasMore").transform(&JsonView::Bool).value_or(false)) return std::string();
      const JsonView at = page.Get("effectiveReference");  // Every page is of one commit.
      return Format("{}{}&page-token={}", TreePath(at.StringOrEmpty("name"), at.StringOrEmpty("hash")), query,
                    EscapeForUrl(page.Get("token").String()));
    });
  }
  std::ranges::sort(keys);
  return keys;
}

bool NessieTree::Commit(const NessieReading& base, const std::string& message,
                        const std::vector<NessieOperation>& operations) {
  if (!base.is_branch) Fail(ErrorKind::kUsage, "{} cannot be changed: it is not the head of a branch", Describe());
  JsonWriter out;
  out.BeginObject().Key("commitMeta").BeginObject().Member("message", message);
  out.Key("authors").BeginArray().String(author_).EndArray();
  WritePropertiesMember(out, "properties", {{"application-type", "iceberg"}});
  out.EndObject().ArrayMember("operations", operations, [](JsonWriter& array, const NessieOperation& operation) {
    WriteKeyJson(array.BeginObject().Member("type", operation.content_json.empty() ? "DELETE" : "PUT").Key("key"),
                 operation.key);
    if (!operation.content_json.empty()) array.Key("content").Raw(operation.content_json);
    array.EndObject();
  });
  const ServiceReply reply = service_.Send({.method = "POST",
                                            .path = TreePath(base.reference, base.hash) + "/history/commit",
                                            .json = out.EndObject().Finish()});
  if (reply.in_doubt) throw Error(ErrorKind::kOutcomeUnknown, reply.cause);
  if (reply.status == 409) {
    const auto says = [&](std::string_view conflict) { return reply.body.contains(Format("\"{}\"", conflict)); };
    if (says("NAMESPACE_ABSENT") || says("NOT_A_NAMESPACE")) throw Error(ErrorKind::kNotFound, reply.cause);
    if (says("NAMESPACE_NOT_EMPTY")) FailNamespaceNotEmpty(operations.front().key);
    return false;
  }
  reply.Check();
  if (!reply.body.contains("targetBranch")) Fail(ErrorKind::kOutcomeUnknown, "{} is not Nessie's", reply.cause);
  return true;
}

}  // namespace calve
