#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>

#include "api/streams.h"
#include "data/arrow_status.h"
#include "data/foreign/exported.h"
#include "data/output/row_writer.h"

namespace calve::api {
namespace {

void ReadRows(const RowsState& rows, const RowsState::Consume& consume) {
  Interrupts(rows.check_interrupt).Run([&](const Interrupts::Pace& pace) {
    const auto paced = [&](const Batch& batch) {
      pace();
      consume(batch);
    };
    rows.read(paced, pace);
  });
}

}  // namespace

Rows RowsInMemory(Schema schema, std::vector<Batch> batches, std::function<void()> check_interrupt) {
  auto read = [batches = std::move(batches)](const RowsState::Consume& consume, const Interrupts::Pace& /*pace*/) {
    for (const Batch& batch : batches) consume(batch);
  };
  return Rows(std::make_shared<RowsState>(
      RowsState{.schema = std::move(schema), .read = std::move(read), .check_interrupt = std::move(check_interrupt)}));
}

void Rows::ExportSchema(ArrowSchema* out) const { Check(arrow::ExportSchema(*ExportedSchema(state_->schema), out)); }

void Rows::Export(ArrowArrayStream* out) const { ExportRows(state_, out); }

Rows Rows::Load() const {
  std::vector<Batch> batches;
  ReadRows(*state_, [&](const Batch& batch) { batches.push_back(batch); });
  return RowsInMemory(state_->schema, std::move(batches), state_->check_interrupt);
}

int64_t Rows::Count() const {
  int64_t count = 0;
  if (state_->count) {
    Interrupts(state_->check_interrupt).Run([&](const Interrupts::Pace& pace) { count = state_->count(pace); });
  } else {
    ReadRows(*state_, [&](const Batch& batch) { count += batch->num_rows(); });
  }
  return count;
}

std::string Rows::Json() const {
  std::string text;
  const auto writer = MakeRowWriter(OutputForm::kJson, state_->schema, [&](std::string_view part) { text += part; });
  ReadRows(*state_, [&](const Batch& batch) { writer->Write(batch); });
  writer->Finish();
  return text;
}

}  // namespace calve::api
