#include "cli/sql/line_editor.h"

#include <langinfo.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <clocale>
#include <cstdio>
#include <cstdlib>
#include <cwchar>
#include <filesystem>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "cli/stop_signals.h"
#include "data/output/text_table.h"
#include "sql/text/secrets.h"

// NOLINTBEGIN(*-vararg, concurrency-mt-unsafe): libedit's interface, used by one thread.
namespace calve {
namespace {

constexpr int kHistoryEntries = 1000;
constexpr size_t kMostChoicesShown = 100;

std::string HistoryPath() {
  const char* state = std::getenv("XDG_STATE_HOME");
  const char* home = std::getenv("HOME");
  if (state != nullptr && *state != '\0') return Format("{}/calve/sql_history", state);
  return home != nullptr && *home != '\0' ? Format("{}/.local/state/calve/sql_history", home) : "";
}

EditLine* StartLibedit() {
  // Statements are UTF-8 whatever the locale, and libedit drops what its locale cannot spell.
  std::ignore = std::setlocale(LC_CTYPE, "");
  if (std::string_view(nl_langinfo(CODESET)) != "UTF-8") std::ignore = std::setlocale(LC_CTYPE, "C.UTF-8");
  EditLine* editor = el_init("calve", stdin, stderr, stderr);
  if (editor == nullptr) Fail(ErrorKind::kIo, "cannot set up the terminal");
  return editor;
}

bool HasInputWithin(int millis) {
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  return poll(&input, 1, millis) > 0;
}

// False if a signal comes first. Another thread may take the signal, so the wait ends now and then to look.
bool AwaitKey() {
  constexpr int kLookMillis = 200;
  while (StopSignals::received() == 0 && !HasInputWithin(kLookMillis)) {
  }
  return StopSignals::received() == 0;
}

// libedit's own would miss a signal that comes between two reads.
int ReadTerminalCharacter(EditLine* /*editor*/, wchar_t* character) {
  std::mbstate_t state{};
  for (char byte = 0; AwaitKey() && read(STDIN_FILENO, &byte, 1) == 1;) {
    const size_t length = std::mbrtowc(character, &byte, 1, &state);
    if (length <= 1) return 1;
    if (length == static_cast<size_t>(-1)) state = {};
  }
  return 0;
}

void WriteToTerminal(const std::string& text) { std::ignore = std::fputs(text.c_str(), stderr); }

bool IsCompletedByte(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c >= 0x80; }

bool IsLaterByte(char c) { return (c & 0xC0) == 0x80; }

std::string CommonStart(const std::vector<std::string>& words) {
  const std::string& first = words.front();
  size_t length = first.size();
  for (const std::string& word : words) {
    length = std::min<size_t>(length, std::ranges::mismatch(first, word).in1 - first.begin());
  }
  while (length > 0 && IsLaterByte(first[length])) --length;
  return first.substr(0, length);
}

}  // namespace

LineEditor::LineEditor(Completion complete)
    : complete_(std::move(complete)),
      history_path_(HistoryPath()),
      history_(nullptr, history_end),
      editor_(StartLibedit(), el_end) {
  history_ = LoadHistory();
  EditLine* editor = editor_.get();
  el_set(editor, EL_CLIENTDATA, this);
  el_set(editor, EL_EDITOR, "emacs");
  el_set(editor, EL_HIST, history, history_.get());
  el_set(editor, EL_PROMPT, +[](EditLine* self) { return Of(self).prompt_.data(); });
  el_wset(editor, EL_GETCFN, ReadTerminalCharacter);
  el_set(editor, EL_ADDFN, "complete", "Complete a word", +[](EditLine* self, int) { return Of(self).Complete(); });
  el_set(editor, EL_BIND, "^I", "complete", nullptr);
  el_set(editor, EL_BIND, "^R", "em-inc-search-prev", nullptr);
  el_set(editor, EL_BIND, "^W", "ed-delete-prev-word", nullptr);
  el_set(editor, EL_BIND, "\\e[3~", "ed-delete-next-char", nullptr);
  el_source(editor, nullptr);
}

LineEditor& LineEditor::Of(EditLine* editor) {
  void* self = nullptr;
  el_get(editor, EL_CLIENTDATA, &self);
  return *static_cast<LineEditor*>(self);
}

LineEditor::HistoryHandle LineEditor::LoadHistory() const {
  HistoryHandle loaded(history_init(), history_end);
  HistEvent event{};
  history(loaded.get(), &event, H_SETSIZE, kHistoryEntries);
  history(loaded.get(), &event, H_SETUNIQUE, 1);
  if (!history_path_.empty()) history(loaded.get(), &event, H_LOAD, history_path_.c_str());
  return loaded;
}

std::optional<std::string> LineEditor::Read(std::string prompt) {
  prompt_ = std::move(prompt);
  el_resize(editor_.get());
  int length = 0;
  const char* line = el_gets(editor_.get(), &length);
  if (line != nullptr && length > 0 && StopSignals::received() == 0) return line;
  WriteToTerminal("\n");
  return std::nullopt;
}

void LineEditor::Remember(const std::string& entry) {
  HistEvent event{};
  history(history_.get(), &event, H_ENTER, entry.c_str());
  if (history_path_.empty()) return;
  // Read again, for what other shells have added. A history that cannot be kept is no reason to stop.
  const HistoryHandle stored = LoadHistory();
  history(stored.get(), &event, H_ENTER, WithoutSecrets(entry).c_str());
  std::error_code ignored;
  std::filesystem::create_directories(std::filesystem::path(history_path_).parent_path(), ignored);
  history(stored.get(), &event, H_SAVE, history_path_.c_str());
}

unsigned char LineEditor::Complete() {
  const LineInfo* info = el_line(editor_.get());
  const std::string line(info->buffer, info->cursor);
  const std::string word(std::ranges::find_if_not(line.rbegin(), line.rend(), IsCompletedByte).base(), line.end());
  // A tab with more input behind it is part of pasted text.
  if (Trim(line).empty() || HasInputWithin(0)) return el_insertstr(editor_.get(), "\t") == 0 ? CC_REFRESH : CC_ERROR;
  std::vector<std::string> choices = complete_(line);
  if (choices.empty()) return CC_ERROR;
  const std::string common = CommonStart(choices);
  if (choices.size() == 1 || common.size() > word.size()) {
    el_deletestr(editor_.get(), static_cast<int>(word.size() - std::ranges::count_if(word, IsLaterByte)));
    return el_insertstr(editor_.get(), common.c_str()) == 0 ? CC_REFRESH : CC_ERROR;
  }
  if (choices.size() > kMostChoicesShown) {
    choices.resize(kMostChoicesShown);
    choices.emplace_back("...");
  }
  WriteToTerminal(Format("\n{}\n", Printable(Join(choices, "  "))));
  return CC_REDISPLAY;
}

}  // namespace calve
// NOLINTEND(*-vararg, concurrency-mt-unsafe)
