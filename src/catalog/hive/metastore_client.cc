#include "catalog/hive/metastore_client.h"

#include <poll.h>
#include <thrift/protocol/TBinaryProtocol.h>
#include <thrift/transport/TBufferTransports.h>
#include <thrift/transport/TSSLSocket.h>
#include <thrift/transport/TSocket.h>

#include <algorithm>
#include <array>

#include "base/error.h"

namespace calve {

namespace thrift = apache::thrift;

class MetastoreClient::Connection {
 public:
  // Fails as Call() does.
  Connection(const Endpoint& endpoint, const MetastoreOptions& options) {
    constexpr int32_t kLongestText = 64 << 20;
    if (options.uses_tls) {
      thrift::transport::TSSLSocketFactory::setManualOpenSSLInitialization(true);  // Others in the process use it too.
      tls_ = std::make_unique<thrift::transport::TSSLSocketFactory>();
      tls_->loadTrustedCertificates(options.ca_file.c_str());
      tls_->authenticate(true);
      socket_ = tls_->createSocket(endpoint.host, endpoint.port);
    } else {
      socket_ = std::make_shared<thrift::transport::TSocket>(endpoint.host, endpoint.port);
    }
    socket_->setKeepAlive(true);
    socket_->setConnTimeout(static_cast<int>(options.connect_timeout.count()));
    LimitCallsTo(options.connect_timeout);
    socket_->open();
    protocol_ = std::make_unique<thrift::protocol::TBinaryProtocol>(
        std::make_shared<thrift::transport::TBufferedTransport>(socket_, 16 << 10), kLongestText,
        /*container_limit=*/0, /*strict_read=*/true, /*strict_write=*/true);
    // It names the owner of the folders that the server makes, and shows that a metastore is listening.
    Call("set_ugi",
         ThriftValue::Struct({{1, ThriftValue::Text(options.user)}, {2, ThriftValue::TextList(options.groups)}}));
    LimitCallsTo(options.call_timeout);
  }

  // An idle connection has nothing to read, unless the server has closed it.
  bool is_closed() const {
    pollfd socket{.fd = socket_->getSocketFD(), .events = POLLRDHUP};
    return poll(&socket, 1, 0) != 0;
  }

  // Throws the library's exceptions, after which the connection is of no use.
  MetastoreReply Call(const std::string& method, const ThriftValue& arguments) {
    protocol_->writeMessageBegin(method, thrift::protocol::T_CALL, ++sequence_);
    arguments.Write(*protocol_);
    protocol_->writeMessageEnd();
    protocol_->getTransport()->flush();

    std::string name;
    thrift::protocol::TMessageType type = thrift::protocol::T_REPLY;
    int32_t sequence = 0;
    protocol_->readMessageBegin(name, type, sequence);
    const ThriftValue result = ThriftValue::ReadStruct(*protocol_);
    protocol_->readMessageEnd();
    protocol_->getTransport()->readEnd();
    if (sequence != sequence_) throw thrift::TException("the reply belongs to another request");

    if (type == thrift::protocol::T_EXCEPTION)
      return {.thrown = MetastoreReply::kUndeclared, .message = result[1].text()};
    if (result.field_ids().empty() || result.field_ids().front() == 0) return {.value = result[0]};
    const std::string& message = result.items().front()[1].text();
    return {.thrown = result.field_ids().front(), .message = message.substr(0, message.find("\n\tat "))};
  }

 private:
  void LimitCallsTo(Milliseconds time) {
    socket_->setSendTimeout(static_cast<int>(time.count()));
    socket_->setRecvTimeout(static_cast<int>(time.count()));
  }

  std::unique_ptr<thrift::transport::TSSLSocketFactory> tls_;  // Must outlive its socket.
  std::shared_ptr<thrift::transport::TSocket> socket_;
  std::unique_ptr<thrift::protocol::TBinaryProtocol> protocol_;
  int32_t sequence_ = 0;
};

namespace {

std::string ThriftCause(const thrift::TException& failure) {
  using thrift::transport::TTransportException;
  if (const auto* transport = dynamic_cast<const TTransportException*>(&failure)) {
    if (transport->getType() == TTransportException::TIMED_OUT) return "no answer in time";
    if (transport->getType() == TTransportException::END_OF_FILE) return "it closed the connection";
  }
  if (dynamic_cast<const thrift::protocol::TProtocolException*>(&failure) != nullptr) {
    return Format("its reply is not a metastore's ({})", failure.what());
  }
  return failure.what();
}

}  // namespace

MetastoreClient::MetastoreClient(MetastoreOptions options, Runtime runtime)
    : options_(std::move(options)), contact_(std::move(runtime)) {
  // The library would print each failure that it also throws.
  static std::once_flag once;
  std::call_once(once, [] { thrift::GlobalOutput.setOutputFunction([](const char* /*message*/) {}); });
  std::vector<std::string> uris;
  uris.reserve(options_.endpoints.size());
  for (const Endpoint& endpoint : options_.endpoints) uris.push_back("thrift://" + ToString(endpoint));
  place_ = Join(uris, ",");
}

MetastoreClient::~MetastoreClient() = default;

std::unique_ptr<MetastoreClient::Connection> MetastoreClient::ConnectToAny() {
  const size_t first = preferred_;
  std::string cause;
  for (size_t tried = 0; tried < options_.endpoints.size(); ++tried) {
    const size_t index = (first + tried) % options_.endpoints.size();
    try {
      auto connection = std::make_unique<Connection>(options_.endpoints[index], options_);
      preferred_ = index;
      return connection;
    } catch (const thrift::TException& failure) {
      cause = ThriftCause(failure);
    }
  }
  if (cause.contains("certificate") || cause.contains("authorize") || cause.contains("load_verify")) {
    Fail(ErrorKind::kIo,
         "cannot trust the certificate of the Hive Metastore at {}: {}. The property hive.metastore.ca-file names the "
         "authorities to trust",
         place_, cause);
  }
  Fail(ErrorKind::kUnavailable, "cannot connect to the Hive Metastore at {}: {}", place_, cause);
}

std::unique_ptr<MetastoreClient::Connection> MetastoreClient::Borrow() {
  std::unique_ptr<Connection> connection;
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(idle_, [](const auto& each) { return each->is_closed(); });
    if (!idle_.empty()) {
      connection = std::move(idle_.back());
      idle_.pop_back();
      return connection;
    }
  }
  contact_.Connect([&] { connection = ConnectToAny(); });
  return connection;
}

MetastoreReply MetastoreClient::Tell(const std::string& method, const ThriftValue& arguments) {
  std::unique_ptr<Connection> connection = Borrow();
  try {
    MetastoreReply reply = connection->Call(method, arguments);
    const std::scoped_lock lock(mutex_);
    if (idle_.size() < options_.kept_connections) idle_.push_back(std::move(connection));
    return reply;
  } catch (const thrift::TException& failure) {
    const std::scoped_lock lock(mutex_);
    idle_.clear();  // They lead the same way.
    Fail(ErrorKind::kOutcomeUnknown, "the Hive Metastore at {} did not answer {}: {}", place_, method,
         ThriftCause(failure));
  }
}

MetastoreReply MetastoreClient::Ask(const std::string& method, const ThriftValue& arguments) {
  constexpr int kAttempts = 3;
  for (int attempt = 1;; ++attempt) {
    try {
      return Tell(method, arguments);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kOutcomeUnknown) throw;
      if (attempt == kAttempts) throw Error(ErrorKind::kUnavailable, error.what());
    }
  }
}

ThriftValue MetastoreClient::ValueOf(MetastoreReply reply, std::string_view action) const {
  if (reply.thrown == 0) return std::move(reply.value);
  // The server reports the faults of its own database in the same exception as refusals.
  const bool is_passing = std::ranges::any_of(
      std::array{"JDODataStoreException", "JDOFatal", "SQLTransient", "SQLRecoverable", "Communications link",
                 "eadlock", "could not be obtained", "Connection is not available"},
      [&](const char* words) { return reply.message.contains(words); });
  Fail(is_passing ? ErrorKind::kUnavailable : ErrorKind::kIo, "the Hive Metastore at {} could not {}: {}", place_,
       action, reply.message);
}

}  // namespace calve
