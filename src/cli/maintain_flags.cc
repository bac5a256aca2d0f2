#include "cli/maintain_flags.h"

#include <algorithm>
#include <limits>

#include "maintenance/upkeep/turn_request.h"
#include "table/commit/upkeep_property.h"

namespace calve {
namespace {

void SetTableProperties(Table& table, const MaintainFlags& flags,
                        const std::function<void(const StepReport&)>& report) {
  const Change change = SetUpkeepProperties(flags.properties);
  if (flags.options.dry_run) {
    Attempt attempt(table, 0);
    change(attempt);
  } else {
    CommitAskingForTurn(table, change, nullptr);
  }
  for (const auto& [key, value] : Redacted(flags.properties)) {
    const std::string summary = Format("{} {} to {}", flags.options.dry_run ? "would set" : "set", key, Quote(value));
    report({.step = "property", .summary = summary});
  }
}

void AddAgeFlag(CLI::App& command, const std::string& name, std::optional<Milliseconds>& age, const std::string& help) {
  const auto set = [name, &age](const std::string& text) {
    age = ParseDuration(text);
    if (!age) Fail(ErrorKind::kUsage, "{} takes a duration such as 12h or 7d, not {}", name, Quote(text));
  };
  command.add_option_function<std::string>(name, set, help)->type_name("DURATION");
}

void AddStepFlags(CLI::App& command, MaintainFlags& flags) {
  const auto choose = [&](const std::string& text) {
    const auto steps = UpkeepSteps();
    for (const std::string& word : Split(text, ',')) {
      const auto step = std::ranges::find_if(steps, [&](const auto& known) { return known.first == Trim(word); });
      if (step == steps.end()) Fail(ErrorKind::kUsage, "there is no step {}. See `calve maintain --help`", Quote(word));
      flags.options.steps.insert(step->second);
    }
    if (flags.options.steps.empty()) Fail(ErrorKind::kUsage, "--steps needs a step. See `calve maintain --help`");
  };
  command
      .add_option_function<std::string>(
          "--steps", choose, "Some of compact, deletes, manifests, statistics, expire and orphans (default: all)")
      ->type_name("STEP,...");
  command.add_flag("--dry-run", flags.options.dry_run, "Show the plan, and change nothing");
}

void AddCompactionFlags(CLI::App& command, MaintainOptions& options) {
  using enum RewriteStrategy;
  CompactionOptions& compaction = options.compaction;
  AddChoiceFlag<std::optional<RewriteStrategy>>(command, "--strategy", compaction.strategy,
                                                {{"binpack", kBinPack}, {"sort", kSort}, {"zorder", kZOrder}},
                                                "How to compact (default: sort if the table has an order)");
  command.add_option("--sort-order", compaction.sort_order, "As 'country, ts DESC NULLS LAST' or 'zorder(x, y)'")
      ->type_name("TERMS");
  command.add_option("--where", compaction.where, "Compact only the files in which a row may match")
      ->type_name("PREDICATE");
  AddSizeFlag(
      command, "--target-file-size", [&](int64_t bytes) { compaction.target_file_bytes = bytes; },
      "Default: the table's write.target-file-size-bytes");
  AddNumberFlag(
      command, "--min-input-files", 1, std::numeric_limits<int32_t>::max(),
      [&](int64_t count) { compaction.min_input_files = count; }, "Merge no fewer small files than this (default: 2)");
  command.add_flag("--rewrite-all", compaction.rewrite_all, "Rewrite every file, whatever its size and deletes");
  // The program itself takes the rest.
  AddMemoryFlags(
      command, [&](int64_t bytes) { options.limits.memory_bytes = bytes - (bytes / 4); }, options.limits.spill_folder);
}

void AddRetentionFlags(CLI::App& command, MaintainFlags& flags) {
  MaintainOptions& options = flags.options;
  AddAgeFlag(command, "--older-than", flags.older_than, "Expire only snapshots older than this (default: the table's)");
  AddNumberFlag(
      command, "--retain-last", 1, std::numeric_limits<int32_t>::max(),
      [&](int64_t count) { options.expiry.retain_last = count; }, "Keep this many snapshots (default: the table's)");
  AddAgeFlag(command, "--file-grace", options.expiry.file_grace,
             "How long a file stays after it stops being current (default: 6h)");
  AddAgeFlag(command, "--orphan-age", options.orphans.min_age, "Remove only orphans older than this (default: 3d)");
  command.add_flag("--force", options.orphans.force, "Allow an --orphan-age under 24h");
}

void AddPropertyFlags(CLI::App& command, Properties& properties) {
  const auto turn = [&](const char* value) { return [&, value] { properties[std::string(kUpkeepProperty)] = value; }; };
  CLI::Option* enable = command.add_flag_callback("--enable", turn("true"), "Let `calve ingest` look after the table");
  command.add_flag_callback("--disable", turn("false"), "Stop it from doing so")->excludes(enable);
  const auto set = [&](const std::vector<std::string>& pairs) {
    for (const std::string& pair : pairs) {
      const size_t equals = pair.find('=');
      if (equals == 0 || equals == std::string::npos || !IsUtf8(pair)) {
        Fail(ErrorKind::kUsage, "--property takes KEY=VALUE");
      }
      properties[pair.substr(0, equals)] = pair.substr(equals + 1);
    }
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--property", set, "Set a table property. With these three flags, only the --steps that are named run")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
}

}  // namespace

void AddMaintainFlags(CLI::App& command, MaintainFlags& flags) {
  AddStepFlags(command, flags);
  AddCompactionFlags(command, flags.options);
  AddRetentionFlags(command, flags);
  AddPropertyFlags(command, flags.properties);
}

void RunMaintain(const std::function<Table()>& open, MaintainFlags flags, const std::atomic<bool>& stop,
                 const std::function<void(const StepReport&)>& report) {
  MaintainOptions& options = flags.options;
  if (options.orphans.min_age && *options.orphans.min_age < kShortestSafeOrphanAge && !options.orphans.force) {
    Fail(ErrorKind::kUsage,
         "an --orphan-age under 24h may delete the files of a commit that is on its way. Add --force if nothing writes "
         "to the table");
  }
  Table table = open();
  if (!flags.properties.empty()) {
    SetTableProperties(table, flags, report);
    if (options.steps.empty()) return;
  }
  CompactionOptions& compaction = options.compaction;
  // Whoever asks for an order expects to get it, even of files that are large enough.
  const bool sorts = compaction.strategy.value_or(RewriteStrategy::kBinPack) != RewriteStrategy::kBinPack;
  if ((sorts || !compaction.sort_order.empty()) && !compaction.min_input_files) compaction.rewrite_all = true;
  if (flags.older_than) options.expiry.older_than_ms = table.runtime().clock->WallMillis() - flags.older_than->count();

  options.limits.pace = [&] {
    if (stop) throw WorkStopped();
  };
  options.limits.commit = [&](Table& own, const Change& change) {
    CommitAskingForTurn(own, change, [&] { return stop.load(); });
  };
  Maintain(table, options, report);
}

}  // namespace calve
