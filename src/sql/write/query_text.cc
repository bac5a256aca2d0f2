#include "sql/write/query_text.h"

#include <utility>

namespace calve {

QueryText& QueryText::operator<<(std::string_view words) {
  text_ += words;
  offsets_.resize(text_.size(), place_);
  return *this;
}

QueryText& QueryText::operator<<(TextSpan piece) {
  text_.append(source_->text, piece.begin, piece.end - piece.begin);
  for (size_t offset = piece.begin; offset < piece.end; ++offset) offsets_.push_back(offset);
  return At(piece.end) << "\n";  // It may end in a comment.
}

QueryText& QueryText::operator<<(const QueryText& other) {
  text_ += other.text_;
  offsets_.append_range(other.offsets_);
  return *this;
}

QueryText& QueryText::At(size_t offset) {
  place_ = offset;
  return *this;
}

EngineText QueryText::ForEngine(const Scope& scope, TextSpan with) const {
  QueryText whole(*source_);
  if (with.empty()) {
    whole << *this;
  } else {
    whole << with << "SELECT * FROM (" << *this << ")";
  }
  whole.offsets_.push_back(source_->text.size());
  EngineText query = ToEngineDialect({.text = std::move(whole.text_)}, scope);
  for (size_t& offset : query.source_offsets) offset = whole.offsets_[offset];
  query.source = *source_;
  return query;
}

}  // namespace calve
