#include "stream/source/source.h"

#include <sys/stat.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <set>

#include "base/error.h"
#include "stream/files/file_source.h"
#include "stream/kafka/kafka_source.h"
#include "stream/source/pipe_source.h"
#include "stream/table_source/table_positions.h"

namespace calve {
namespace {

bool IsPipe(const std::string& name) {
  struct stat status{};
  return name == "-" || (stat(name.c_str(), &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

// A pass takes each source's pass in turn.
class SourceList final : public Source {
 public:
  explicit SourceList(std::vector<std::unique_ptr<Source>> sources) : sources_(std::move(sources)) {}

  void BeginPass(PositionBook& positions) override {
    for (const auto& source : sources_) source->BeginPass(positions);
  }

  std::optional<Chunk> Next(bool stopping) override {
    for (const auto& source : sources_) {
      if (std::optional<Chunk> chunk = source->Next(stopping)) return chunk;
    }
    return std::nullopt;
  }

  bool ended() const override { return std::ranges::all_of(sources_, &Source::ended); }

  void Mark(int64_t checkpoint) override {
    for (const auto& source : sources_) source->Mark(checkpoint);
  }

  void Release(int64_t checkpoint) override {
    for (const auto& source : sources_) source->Release(checkpoint);
  }

  void NoteCommitted(int64_t checkpoint) override {
    for (const auto& source : sources_) source->NoteCommitted(checkpoint);
  }

  void ReportTo(IngestMonitor& monitor) override {
    for (const auto& source : sources_) source->ReportTo(monitor);
  }

  void Rewind() override { std::ranges::for_each(sources_, &Source::Rewind); }

 private:
  std::vector<std::unique_ptr<Source>> sources_;
};

}  // namespace

std::unique_ptr<Source> OpenSource(std::shared_ptr<Storage> storage, const SourceOptions& options,
                                   const Runtime& runtime) {
  std::vector<std::unique_ptr<Source>> sources;
  SourceOptions files = options;
  std::erase_if(files.names,
                [](const std::string& name) { return IsKafkaUrl(name) || IsTableSource(name) || IsPipe(name); });
  if (!files.names.empty()) sources.push_back(OpenFileSource(std::move(storage), std::move(files), runtime));
  std::set<std::string> pipes;
  for (const std::string& name : options.names) {
    if (IsPipe(name) && pipes.insert(name).second) sources.push_back(OpenPipeSource(name, options, runtime));
  }
  std::set<std::string> tables;
  for (const std::string& name : options.names) {
    if (!IsTableSource(name) || !tables.insert(TableSourceName(name)).second) continue;
    if (!options.open_table) Fail(ErrorKind::kUsage, "{} can be loaded into one table only, and not routed", name);
    sources.push_back(options.open_table(name));
  }
  SourceOptions topics = options;
  std::erase_if(topics.names, std::not_fn(IsKafkaUrl));
  if (topics.names.empty() &&
      (!options.kafka.settings.empty() || options.kafka.start.kind != TopicPoint::Kind::kEarliest)) {
    Fail(ErrorKind::kUsage, "--kafka and --start need a source of the form kafka://HOST:PORT/TOPIC");
  }
  std::ranges::move(OpenKafkaSources(topics, runtime), std::back_inserter(sources));
  return sources.size() == 1 ? std::move(sources.front()) : std::make_unique<SourceList>(std::move(sources));
}

}  // namespace calve
