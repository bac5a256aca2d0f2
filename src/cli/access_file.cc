#include "cli/access_file.h"

#include <algorithm>
#include <functional>
#include <set>

#include "base/error.h"
#include "base/runtime.h"
#include "cli/yaml_file.h"

namespace calve {
namespace {

// Nothing slows down a client that guesses.
constexpr size_t kShortestSecret = 16;

class AccessReader : private YamlFile {
 public:
  explicit AccessReader(const std::string& path) : YamlFile(path, "access file"), path_(path) {}

  AccessRules Read() {
    AccessRules rules;
    const YAML::Node root = Parse();
    if (root.IsMap()) {
      ForEachMember(root, [&](const std::string& name, const YAML::Node& key, const YAML::Node& value) {
        if (name == "clients") {
          rules.clients = ReadClients(key, value);
        } else if (name == "token-lifetime" || name == "token_lifetime") {
          rules.token_lifetime = ReadLifetime(key, value);
        } else {
          Refuse(key, "expected `clients:` or `token-lifetime:`");
        }
      });
    }
    if (rules.clients.empty()) Fail(ErrorKind::kUsage, "{} must list at least one client under `clients:`", path_);
    return rules;
  }

 private:
  using Visit = std::function<void(const std::string& name, const YAML::Node& key, const YAML::Node& value)>;

  // No message shows a key: in a file with a slip, it may be a secret.
  void ForEachMember(const YAML::Node& map, const Visit& visit) const {
    std::set<std::string> seen;
    for (const auto& member : map) {
      const std::string name = KeyText(member.first);
      if (!seen.insert(name).second) Refuse(member.first, "this key is given twice");
      visit(name, member.first, member.second);
    }
  }

  std::string Value(const YAML::Node& key, const YAML::Node& value) const {
    std::vector<std::string> variables;
    return Text(key, value, variables);
  }

  std::chrono::seconds ReadLifetime(const YAML::Node& key, const YAML::Node& value) const {
    const std::optional<Milliseconds> lifetime = ParseDuration(Value(key, value));
    if (!lifetime || *lifetime < std::chrono::seconds(1) || *lifetime > std::chrono::days(365)) {
      Refuse(key, "token-lifetime takes a duration from 1s to 365d, such as 1h");
    }
    return std::chrono::duration_cast<std::chrono::seconds>(*lifetime);
  }

  std::vector<Client> ReadClients(const YAML::Node& heading, const YAML::Node& map) {
    if (!map.IsMap()) Refuse(heading, "under `clients:`, give each client as `NAME:` with its settings below");
    std::vector<Client> clients;
    ForEachMember(map, [&](const std::string& name, const YAML::Node& key, const YAML::Node& settings) {
      if (name.empty() || name.contains(':') || !IsUtf8(name)) {
        Refuse(key, "a client's name must be UTF-8 text without a colon");
      }
      if (!settings.IsMap()) Refuse(key, "a client needs settings below its name, such as `token: ${TOKEN}`");
      clients.push_back(ReadClient(name, settings));
      if (clients.back().token.empty() && clients.back().secret.empty()) {
        Refuse(key, "this client needs a `token` or a `secret`");
      }
    });
    return clients;
  }

  Client ReadClient(const std::string& name, const YAML::Node& settings) {
    Client client{.name = name};
    ForEachMember(settings, [&](const std::string& setting, const YAML::Node& key, const YAML::Node& value) {
      if (setting == "token" || setting == "secret") {
        (setting == "token" ? client.token : client.secret) = ReadSecret(key, value);
        return;
      }
      for (const Right right : {Right::kRead, Right::kWrite, Right::kAdmin}) {
        if (setting != ToString(right)) continue;
        for (Namespace& space : ReadNamespaces(key, value)) {
          client.grants.push_back({.space = std::move(space), .right = right});
        }
        return;
      }
      Refuse(key, "a client's settings are token, secret, read, write and admin");
    });
    return client;
  }

  std::string ReadSecret(const YAML::Node& key, const YAML::Node& value) {
    const std::string secret(Trim(Value(key, value)));
    // Headers are percent-decoded on their way in, and clients part ID:SECRET at a colon.
    const auto is_plain = [](char c) { return c > ' ' && c <= '~' && c != '%' && c != ':'; };
    if (secret.size() < kShortestSecret || !std::ranges::all_of(secret, is_plain)) {
      Refuse(key, Format("a token or secret needs at least {} ASCII characters, without spaces, % or :. `openssl rand "
                         "-hex 32` makes one",
                         kShortestSecret));
    }
    if (!secrets_.insert(secret).second) Refuse(key, "this token or secret is used twice. Give each its own");
    return secret;
  }

  std::vector<Namespace> ReadNamespaces(const YAML::Node& key, const YAML::Node& value) const {
    if (!value.IsSequence()) return {ReadNamespace(key, value)};
    std::vector<Namespace> spaces;
    for (const YAML::Node& item : value) spaces.push_back(ReadNamespace(key, item));
    return spaces;
  }

  Namespace ReadNamespace(const YAML::Node& key, const YAML::Node& value) const {
    const std::string text = Value(key, value);
    if (text == "*") return {};
    // These would be taken for one odd name, and silently grant nothing. In backticks they are meant.
    const auto is_odd = [](unsigned char c) { return c == '*' || c == ',' || c == ';' || c == ' '; };
    const bool has_typographic_sign = text.contains("\xC2\xA0") || text.contains("\xE2\x80");
    if (text.contains('`') || (std::ranges::none_of(text, is_odd) && !has_typographic_sign)) {
      try {
        return ParseNamespace(text);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its message shows the value.
      }
    }
    Refuse(value,
           "expected a namespace such as sales.eu, a list such as [sales, logs], or \"*\" for all. A name with "
           "spaces or signs stands in backticks");
  }

  std::string path_;
  std::set<std::string> secrets_;
};

}  // namespace

AccessRules ReadAccessFile(const std::string& path) { return AccessReader(path).Read(); }

}  // namespace calve
