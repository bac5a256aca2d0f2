// Completions for shells, made from the commands' own declarations.
#include "cli/command.h"
#include "cli/print.h"

namespace calve {
namespace {

struct CommandWords {
  std::string path;  // "calve stream list"
  std::vector<std::string> commands;
  std::vector<std::string> flags;  // Its own and those of the commands above it.
};

struct FlagValues {
  std::string flag;
  std::vector<std::string> words;
};

struct Vocabulary {
  std::vector<CommandWords> commands;
  std::vector<std::pair<std::string, FlagValues>> choices;  // By the command's path.
};

// A flag's type is "append|overwrite" if those are its values, and a word in capitals stands for any other.
std::vector<std::string> ChoicesOf(const CLI::Option& option) {
  std::vector<std::string> words = Split(option.get_type_name(), '|');
  if (words.size() < 2) return {};
  std::erase_if(words, [](const std::string& word) { return word != ToLower(word); });
  return words;
}

void CollectWords(const CLI::App& command, CommandWords words, Vocabulary& all) {
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) {
      if (!std::ranges::contains(words.flags, "--" + name)) words.flags.push_back("--" + name);
      if (auto choices = ChoicesOf(*option); !choices.empty())
        all.choices.push_back({words.path, {"--" + name, choices}});
    }
  }
  for (const CLI::App* inner : command.get_subcommands(nullptr)) {
    words.commands.push_back(inner->get_name());
    CollectWords(*inner, {.path = Format("{} {}", words.path, inner->get_name()), .flags = words.flags}, all);
  }
  all.commands.push_back(std::move(words));
}

std::vector<std::string> QuotedPaths(const Vocabulary& all) {
  std::vector<std::string> paths;
  paths.reserve(all.commands.size());
  for (const CommandWords& command : all.commands) paths.push_back(Format("'{}'", command.path));
  return paths;
}

// Sets $offer from the words before the cursor, its arguments, and the word at it. Bash and zsh read it alike.
std::string OfferFunction(const Vocabulary& all) {
  std::string text = Format(R"(_calve_offer() {{
  local current=$1 command=calve word previous=
  shift
  for word in "$@"; do
    case "$command $word" in {}) command="$command $word" ;; esac
    previous=$word
  done
  case "$command:$previous:$current" in
)",
                            Join(QuotedPaths(all), " | "));
  for (const auto& [path, values] : all.choices) {
    text += Format("    '{}'*':{}:'*) offer='{}' ;;\n", path, values.flag, Join(values.words, " "));
  }
  for (const CommandWords& command : all.commands) {
    text += Format("    '{}:'*:-*) offer='{}' ;;\n", command.path, Join(command.flags, " "));
    if (command.commands.empty()) continue;
    text += Format("    '{0}:'-*) offer= ;;\n    '{0}:'*) offer='{1}' ;;\n", command.path, Join(command.commands, " "));
  }
  return text + "    *) offer= ;;\n  esac\n}\n";
}

std::string ForBash(const Vocabulary& all) {
  return OfferFunction(all) + R"sh(_calve() {
  local offer
  _calve_offer "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[@]:1:COMP_CWORD-1}"
  mapfile -t COMPREPLY < <(compgen -W "$offer" -- "${COMP_WORDS[COMP_CWORD]}")
}
complete -o default -F _calve calve
)sh";
}

std::string ForZsh(const Vocabulary& all) {
  return "#compdef calve\n" + OfferFunction(all) + R"sh(_calve() {
  local offer
  _calve_offer "${words[CURRENT]}" "${(@)words[2,CURRENT-1]}"
  if [[ -n $offer ]]; then compadd -- ${=offer}; else _files; fi
}
if [[ ${funcstack[1]} == _calve ]]; then _calve; else compdef _calve calve; fi
)sh";
}

std::string ForFish(const Vocabulary& all) {
  std::string text = Format(R"(function __calve_in
    set -l path calve
    for word in (commandline -opc)[2..]
        contains -- "$path $word" {}; and set path "$path $word"
    end
    string match -q -- $argv[1] $path
end
)",
                            Join(QuotedPaths(all), " "));
  for (const CommandWords& command : all.commands) {
    const std::string start = Format("complete -c calve -n '__calve_in \"{}\"'", command.path);
    for (const std::string& flag : command.flags) text += Format("{} -l {}\n", start, flag.substr(2));
    if (!command.commands.empty()) text += Format("{} -f -a '{}'\n", start, Join(command.commands, " "));
  }
  for (const auto& [path, values] : all.choices) {
    text += Format("complete -c calve -n '__calve_in \"{}*\"' -l {} -x -a '{}'\n", path, values.flag.substr(2),
                   Join(values.words, " "));
  }
  return text;
}

}  // namespace

void AddCompletionCommand(CLI::App& program, Context& /*context*/) {
  CLI::App& command = AddCommand(program, "completion", "Print a shell's completions for this program",
                                 {"source <(calve completion bash)", "calve completion fish | source"});
  const auto shell = std::make_shared<std::string>();
  command.add_option("SHELL", *shell, "bash, zsh or fish")->type_name("")->required();
  command.callback([shell, &program] {
    if (*shell != "bash" && *shell != "zsh" && *shell != "fish") {
      Fail(ErrorKind::kUsage, "there are completions for bash, zsh and fish, not {}", Quote(*shell));
    }
    Vocabulary all;
    CollectWords(program, {.path = "calve"}, all);
    Print(*shell == "bash" ? ForBash(all) : *shell == "zsh" ? ForZsh(all) : ForFish(all));
  });
}

}  // namespace calve
