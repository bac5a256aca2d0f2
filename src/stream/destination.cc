#include "stream/destination.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/log.h"
#include "spec/encryption.h"
#include "stream/dead_letters/letters.h"
#include "stream/format/metadata_names.h"
#include "stream/query/stream_query.h"
#include "table/change/replace_table.h"
#include "table/table_keys.h"
#include "table/write/data_files.h"

namespace calve {
namespace {

bool IsByTime(TransformKind kind) {
  return kind == TransformKind::kYear || kind == TransformKind::kMonth || kind == TransformKind::kDay ||
         kind == TransformKind::kHour;
}

// A key or version may be metadata, which then becomes a column unasked.
void SetKey(const IngestOptions& options, InferenceBasis& basis) {
  basis.key = options.key;
  basis.order_by = options.order_by;
  basis.format = options.format;
  std::vector<std::string>& metadata = basis.format.metadata;
  const auto is_column = [&](const std::vector<Field>& fields) {
    return std::ranges::contains(fields, options.order_by, &Field::name);
  };
  if (!is_column(basis.schema.fields) && !is_column(basis.declared.fields) &&
      (options.order_by.contains('.') || std::ranges::contains(metadata, options.order_by))) {
    metadata.push_back(options.order_by);
    basis.order_by = MetadataColumn(options.order_by);
  }
  std::vector<std::string> wanted = options.key;
  wanted.push_back(options.order_by);
  if (options.key.empty()) wanted.append_range(basis.schema.IdentifierNames());
  for (const char* name : {"key", "topic", "partition", "offset", "timestamp"}) {
    if (std::ranges::contains(wanted, MetadataColumn(name))) metadata.emplace_back(name);
  }
  std::set<std::string> seen;
  std::erase_if(metadata, [&](const std::string& name) { return !seen.insert(MetadataColumn(name)).second; });
}

InferenceBasis BasisFor(const Table& table, const IngestOptions& options, const std::vector<PartitionTerm>& terms) {
  InferenceBasis basis;
  if (options.query) {
    basis.declared.fields = options.query->input.fields;
    basis.format_version = 3;
    basis.format = options.format;
    basis.is_closed = true;
    return basis;
  }
  if (!options.schema.empty()) basis.declared = ParseColumnList(options.schema);
  if (options.format.kind == FormatKind::kText &&
      Schema{.fields = basis.declared.fields}.FindField(kLineColumn) == nullptr) {
    basis.declared.fields.push_back({.name = std::string(kLineColumn), .type = Primitive(TypeId::kString)});
  }
  basis.format_version = static_cast<int>(ParseInteger(GetString(options.properties, "format-version")).value_or(2));
  if (table.exists()) {
    basis.format_version = table.metadata().format_version;
    basis.schema = table.metadata().schema();
    basis.last_column_id = table.metadata().last_column_id;
    basis.properties = table.metadata().properties;
    basis.has_had_rows = std::ranges::any_of(table.metadata().snapshots, [](const auto& snapshot) {
      return GetString(snapshot->summary, "total-records") != "0";
    });
    for (const PartitionSpec& spec : table.metadata().specs) {
      for (const PartitionField& field : spec.fields) basis.reserved_names.push_back(field.name);
    }
  }
  for (const PartitionTerm& term : terms) {
    if (IsByTime(term.transform.kind)) basis.time_columns.push_back(term.column);
  }
  SetKey(options, basis);
  return basis;
}

void CheckPartitioning(const Table& table, const std::vector<PartitionTerm>& terms) {
  const TableMetadata& metadata = table.metadata();
  const auto existing = DescribePartitioning(metadata.spec(), metadata.schema());
  const bool bindable =
      std::ranges::all_of(terms, [&](const auto& term) { return metadata.schema().FindField(term.column); });
  if (bindable && DescribePartitioning(BindPartitionTerms(terms, metadata.schema()), metadata.schema()) == existing)
    return;
  Fail(ErrorKind::kUsage, "--partition-by contradicts the table: {} is {}", table.Label(),
       existing.empty() ? "not partitioned" : "partitioned by " + existing);
}

// Finds before any work what the commit would refuse after it.
void CheckDefinition(const Table& table, const Schema& schema, const Properties& properties) {
  try {
    if (!table.exists()) {
      CheckWriteProperties(properties);
      ApplyUpdates({}, CreationUpdates({.schema = schema, .properties = properties}, "uuid", "location"), 0);
    } else if (!schema.SameColumns(table.metadata().schema())) {
      ApplyUpdates(table.metadata(), std::vector<Update>{update::AddSchema{schema}, update::SetCurrentSchema{}}, 0);
    }
  } catch (const Error& error) {
    throw Error(ErrorKind::kUsage, error.what());
  }
}

void WarnOfIgnoredProperties(const Table& table, const Properties& wanted) {
  const TableMetadata& metadata = table.metadata();
  for (const auto& [key, value] : wanted) {
    const bool is_version = key == "format-version";
    if (value == (is_version ? std::to_string(metadata.format_version) : GetString(metadata.properties, key))) continue;
    Log(LogLevel::kWarning,
        Format("--property {} has no effect: it applies at creation, and {} exists", key, table.Label()));
  }
}

// Records that are meant to be encrypted must not end in a plain table, be it this one or that of its dead letters.
// A checkpoint's `properties` say whether to seal it.
void AdoptEncryption(const Table& table, const IngestOptions& options, Properties& properties) {
  const TableMetadata planned{.properties = options.properties};
  const TableMetadata& metadata = table.exists() ? table.metadata() : planned;
  const std::string master_id = MasterKeyOf(metadata.properties);
  if (options.properties.contains(kMasterKeyProperty) && MasterKeyOf(options.properties) != master_id) {
    Fail(ErrorKind::kUsage, "--property {} contradicts the table: {} is {}", kMasterKeyProperty, table.Label(),
         master_id.empty() ? "not encrypted" : "encrypted with " + Quote(master_id));
  }
  RequireTableKeys(table.storage(), metadata);
  if (table.exists()) properties.merge(EncryptionPropertiesOf(metadata.properties));
  if (master_id.empty() || options.on_error != OnError::kDeadLetter) return;
  const Table letters = table.Sibling(LetterTableName(table.name()));
  if (letters.exists()) RequireEncryptedLike(metadata.properties, letters.metadata().properties, letters.Label());
}

}  // namespace

Destination::Destination(Table table, const IngestOptions& options)
    : table_(std::move(table)),
      query_(options.query),
      new_properties_(options.properties),
      partition_terms_(Trim(options.partition_by.value_or("")).empty() ? std::vector<PartitionTerm>()
                                                                       : ParsePartitionTerms(*options.partition_by)),
      inference_(BasisFor(table_, options, partition_terms_)) {
  if (query_) {
    FixTarget();
    AdoptEncryption(table_, options, new_properties_);
    return;
  }
  const Schema& schema = *inference_.layout()->schema;
  CheckDefinition(table_, schema, new_properties_);
  AdoptEncryption(table_, options, new_properties_);
  if (!table_.exists()) {
    std::vector<PartitionTerm> declared = partition_terms_;
    std::erase_if(declared, [&](const PartitionTerm& term) { return schema.FindField(term.column) == nullptr; });
    BindPartitionTerms(declared, schema);
    return;
  }
  if (options.partition_by) CheckPartitioning(table_, partition_terms_);
  WarnOfIgnoredProperties(table_, options.properties);
  base_schema_ = table_.metadata().schema();
  base_last_column_id_ = table_.metadata().last_column_id;
}

void Destination::FixTarget() {
  if (!table_.exists()) return;
  base_schema_ = table_.metadata().schema();
  base_last_column_id_ = table_.metadata().last_column_id;
  if (!base_schema_.SameColumns(query_->output)) {
    Fail(ErrorKind::kConflict, "the columns of {} have changed since the query was planned", table_.Label());
  }
  target_ = std::make_shared<WriteTarget>(WriteTargetOf(table_, base_schema_));
}

const std::shared_ptr<const WriteTarget>& Destination::Target() {
  if (query_) return target_;
  const std::shared_ptr<const Schema>& schema = inference_.layout()->schema;
  if (std::exchange(target_schema_, schema) == schema) return target_;
  target_.reset();
  try {
    if (schema->fields.empty()) {
      Fail(ErrorKind::kInvalid,
           "no record has a value, so there is no column to write. Name the columns with --schema");
    }
    if (const Keying& keying = inference_.layout()->keying; !keying.names.empty() && keying.key_columns.empty()) {
      Fail(ErrorKind::kInvalid, "no record has a value for the key {}. Name its columns with --schema",
           Quote(Join(keying.names, ",")));
    }
    target_ = std::make_shared<WriteTarget>(WriteTarget{
        .storage = table_.version().storage,
        .table_location = table_.location(),
        .properties = table_.exists() ? table_.metadata().properties : new_properties_,
        .schema = *schema,
        .spec = table_.exists() ? table_.metadata().spec() : BindPartitionTerms(partition_terms_, *schema)});
  } catch (const Error& error) {
    obstacle_ = error;
  }
  return target_;
}

std::string Destination::RetypeAdvice(const RetypeNeed& need) const {
  const std::vector<PartitionTerm> terms = table_.exists() ? PartitionTermsOf(table_.metadata()) : partition_terms_;
  if (std::ranges::contains(terms, need.path, &PartitionTerm::column)) return "";
  return Format(". `calve retype {} {} {}` changes the column's type", ShellWord(table_.Label()), ShellWord(need.path),
                ShellWord(ToUpper(ToString(need.type))));
}

bool Destination::HasNewColumns() { return !query_ && !inference_.layout()->schema->SameColumns(base_schema_); }

Checkpoint Destination::Seal() {
  // With no column, the checkpoint has dead letters alone. They still need a table to be named in.
  const WriteTarget empty;
  if (!Target() && (HasNewColumns() || !base_schema_.fields.empty() || !partition_terms_.empty()))
    throw Error(obstacle_);
  const WriteTarget& target = target_ ? *target_ : empty;
  inference_.Settle();
  Checkpoint checkpoint{.table = {.schema = target.schema, .spec = target.spec, .properties = new_properties_},
                        .column_notes = query_ ? query_->notes : inference_.properties(),
                        .base_schema = std::exchange(base_schema_, target.schema),
                        .base_last_column_id = base_last_column_id_};
  base_last_column_id_ = std::max(base_last_column_id_, base_schema_.HighestFieldId());
  return checkpoint;
}

}  // namespace calve
