// Files that no table lists.
#include "data/existing_file.h"
#include "data/output/row_writer.h"
#include "driver/driver.h"
#include "storage/local_storage.h"

namespace calve::driver {
namespace {

// The "columns" that the file at "location" would give a table, and its rows as JSON "lines".
Json InspectFileRequest(const Request& request) {
  const auto storage = LocalStorage();
  const auto [file, schema] = InspectFile(*storage, request.Text("location"));
  Json columns = Json::object();
  for (const Field& field : schema.fields) columns[field.name] = ToString(field.type);
  std::string lines;
  const auto writer = MakeRowWriter(OutputForm::kJson, schema, [&](std::string_view text) { lines += text; });
  const auto reader = OpenFileReader(*storage, file,
                                     {.projection = schema,
                                      .name_mapping = std::make_shared<NameMapping>(UpdateNameMapping({}, schema)),
                                      .ignore_file_ids = true});
  while (const auto batch = reader->Next()) writer->Write(batch->rows);
  writer->Finish();
  return {{"columns", columns}, {"lines", lines}};
}

const Handlers kExistingFileHandlers = {{"inspect_file", InspectFileRequest}};

}  // namespace
}  // namespace calve::driver
