// OAuth2's token endpoint (RFC 6749 and 8693), whose errors have a form of their own.
#include "base/base64.h"
#include "server/routes/routes.h"

namespace calve {
namespace {

constexpr std::string_view kTokenExchange = "urn:ietf:params:oauth:grant-type:token-exchange";
constexpr std::string_view kAccessTokenType = "urn:ietf:params:oauth:token-type:access_token";

OutgoingResponse OAuthError(int status, std::string_view code, std::string_view description) {
  JsonWriter out;
  out.BeginObject().Member("error", code).Member("error_description", description).EndObject();
  OutgoingResponse response = JsonResponse(out.Finish());
  response.status = status;
  return response;
}

const Client* ClientBySecret(const Call& call, const TextMap& form) {
  const Authenticator& authenticator = call.service.authenticator;
  if (form.contains("client_secret")) {
    return authenticator.BySecret(GetString(form, "client_id"), GetString(form, "client_secret"));
  }
  const std::string pair = DecodeBase64(CredentialsOf(call.Header("authorization"), "basic")).value_or("");
  const size_t colon = pair.find(':');
  const std::string name = colon == std::string::npos ? "" : pair.substr(0, colon);
  const std::string secret = pair.substr(colon + 1);
  // The standard has both parts encoded, and Iceberg's clients send them as they are.
  const Client* client = authenticator.BySecret(name, secret);
  return client != nullptr ? client : authenticator.BySecret(DecodeUrlText(name), DecodeUrlText(secret));
}

}  // namespace

OutgoingResponse route::Token(const Call& call) {
  const Authenticator& authenticator = call.service.authenticator;
  if (authenticator.is_open()) {
    return OAuthError(400, "invalid_request", "this server was started without --access. Connect without credentials");
  }
  const TextMap form = ParseForm(call.Body());
  const std::string grant = GetString(form, "grant_type");
  if (grant != "client_credentials" && grant != kTokenExchange) {
    return OAuthError(400, "unsupported_grant_type", "the grant_type must be client_credentials or a token exchange");
  }
  // Iceberg's clients renew a token by exchanging it, and add their secret once it has expired.
  const Client* client = ClientBySecret(call, form);
  if (client == nullptr && grant == kTokenExchange) client = authenticator.ByToken(GetString(form, "subject_token"));
  if (client == nullptr) return OAuthError(401, "invalid_client", "the credentials are not those of any client");

  JsonWriter out;
  out.BeginObject().Member("access_token", authenticator.IssueToken(*client)).Member("token_type", "bearer");
  out.Member("expires_in", authenticator.rules().token_lifetime.count()).Member("issued_token_type", kAccessTokenType);
  return JsonResponse(out.EndObject().Finish());
}

}  // namespace calve
