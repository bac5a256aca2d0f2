#pragma once

#include <string>

#include "sql/connectors/option_reader.h"
#include "sql/connectors/stream_source.h"

// From Flink's options to a source. Each takes the options that it knows.
namespace calve {

// Where the records are, and where in them a stream starts and ends.
void ReadKafkaOptions(const Scope& scope, OptionReader& options, StreamSource& source);
void ReadFileOptions(OptionReader& options, StreamSource& source);

// 'properties.*', as librdkafka spells them. It leaves out those that have been taken.
KafkaSettings ReadKafkaProperties(OptionReader& options);

// 'format' or 'value.format', with its own options. `source.input` has the physical columns. Gives the format's name.
std::string ReadFormatOptions(OptionReader& options, bool is_kafka, StreamSource& source);

// The options of the hint 'streaming' = 'true'.
StreamSource ReadTableOptions(const Scope& scope, const FullName& name, OptionReader& options);

}  // namespace calve
