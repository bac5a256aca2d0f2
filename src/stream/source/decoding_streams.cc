#include "stream/source/decoding_streams.h"

#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <utility>

#include "stream/format/encoding.h"

namespace calve {
namespace {

constexpr std::string_view kGzipMagic = "\x1F\x8B";
constexpr size_t kInputBlockBytes = size_t{64} << 10;

class Inflater : public ByteStream {
 public:
  Inflater(std::unique_ptr<ByteStream> input, std::string name, bool may_grow)
      : input_(std::move(input)), name_(std::move(name)), may_grow_(may_grow) {}

  size_t Read(std::span<char> out) final {
    const size_t wanted = out.size();
    while (!out.empty() && !ended_) {
      if (pending_.empty()) pending_ = block_ = ReadUpTo(*input_, kInputBlockBytes);
      // Tapes and tar leave zeros after the last member.
      while (at_boundary_ && pending_.starts_with('\0')) pending_.remove_prefix(1);
      const size_t before = pending_.size() + out.size();
      if (!pending_.empty() || !at_boundary_) at_boundary_ = Step(pending_, out);
      if (pending_.size() + out.size() != before) continue;
      if (!input_->ended() && block_.empty()) break;
      if (!input_->ended()) continue;
      if (!at_boundary_ && !may_grow_) {
        if (out.size() < wanted) break;  // What there is goes out first.
        Fail(ErrorKind::kInvalid, "{} is cut short. If it is still being written, run the command again later", name_);
      }
      ended_ = true;
    }
    return wanted - out.size();
  }

  bool ended() const final { return ended_; }
  bool is_final() const final { return ended_ && at_boundary_; }

 protected:
  // Moves what it can from `in` to `out`, and takes that off the front of each. True at the end of a member.
  virtual bool Step(std::string_view& in, std::span<char>& out) = 0;

  [[noreturn]] void FailDamaged(const char* cause) const {
    throw DamagedInput(Format("{} is damaged and cannot be decompressed: {}", name_, cause));
  }

 private:
  std::unique_ptr<ByteStream> input_;
  std::string name_;
  bool may_grow_;
  std::string block_;
  std::string_view pending_;
  bool at_boundary_ = false;
  bool ended_ = false;
};

class GzipStream final : public Inflater {
 public:
  GzipStream(std::unique_ptr<ByteStream> input, std::string name, bool may_grow)
      : Inflater(std::move(input), std::move(name), may_grow) {
    if (inflateInit2(&zlib_, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  }
  ~GzipStream() override { inflateEnd(&zlib_); }
  GzipStream(const GzipStream&) = delete;
  GzipStream& operator=(const GzipStream&) = delete;

 private:
  bool Step(std::string_view& in, std::span<char>& out) override {
    zlib_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(in.data()));  // NOLINT(*-const-cast): only read
    zlib_.avail_in = static_cast<uInt>(in.size());
    zlib_.next_out = reinterpret_cast<Bytef*>(out.data());
    zlib_.avail_out = static_cast<uInt>(std::min<size_t>(out.size(), size_t{1} << 30));
    const int status = inflate(&zlib_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      FailDamaged(zlib_.msg != nullptr ? zlib_.msg : zError(status));
    }
    in.remove_prefix(in.size() - zlib_.avail_in);
    out = out.subspan(reinterpret_cast<char*>(zlib_.next_out) - out.data());
    return status == Z_STREAM_END && inflateReset(&zlib_) == Z_OK;
  }

  z_stream zlib_{};
};

class ZstdStream final : public Inflater {
 public:
  using Inflater::Inflater;

 private:
  bool Step(std::string_view& in, std::span<char>& out) override {
    if (!zstd_) throw std::bad_alloc();
    ZSTD_inBuffer from{.src = in.data(), .size = in.size()};
    ZSTD_outBuffer to{.dst = out.data(), .size = out.size()};
    const size_t status = ZSTD_decompressStream(zstd_.get(), &to, &from);
    if (ZSTD_isError(status) != 0) FailDamaged(ZSTD_getErrorName(status));
    in.remove_prefix(from.pos);
    out = out.subspan(to.pos);
    return status == 0;
  }

  std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> zstd_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

class Utf16Stream final : public ByteStream {
 public:
  Utf16Stream(std::unique_ptr<ByteStream> input, bool big_endian) : input_(std::move(input)), big_endian_(big_endian) {}

  size_t Read(std::span<char> out) override {
    if (text_.empty()) Recode(std::max(out.size(), kInputBlockBytes));
    const size_t count = text_.copy(out.data(), out.size());
    text_.erase(0, count);
    return count;
  }

  bool ended() const override { return text_.empty() && input_->ended(); }
  bool is_final() const override { return input_->is_final(); }

 private:
  char32_t UnitAt(size_t at) const {
    return (static_cast<unsigned char>(units_[at + (big_endian_ ? 0 : 1)]) << 8) |
           static_cast<unsigned char>(units_[at + (big_endian_ ? 1 : 0)]);
  }

  void Recode(size_t bytes) {
    units_ += ReadUpTo(*input_, bytes);
    size_t at = 0;
    for (; at + 2 <= units_.size(); at += 2) {
      char32_t code_point = UnitAt(at);
      if (code_point >> 10 == 0x36) {
        if (at + 4 > units_.size()) break;
        if (UnitAt(at + 2) >> 10 == 0x37) {
          at += 2;
          code_point = 0x10000 + ((code_point & 0x3FF) << 10) + (UnitAt(at) & 0x3FF);
        }
      }
      AppendUtf8(code_point, text_);
    }
    units_.erase(0, at);
    if (input_->ended() && !std::exchange(units_, {}).empty()) text_ += '\xFF';
  }

  std::unique_ptr<ByteStream> input_;
  bool big_endian_;
  std::string units_;
  std::string text_;
};

}  // namespace

bool StartsCompressed(std::string_view head) {
  // The last is a skippable frame, with which parallel compressors start.
  return head.starts_with(kGzipMagic) || head.starts_with("\x28\xB5\x2F\xFD") || head.starts_with("\x50\x2A\x4D\x18");
}

std::unique_ptr<ByteStream> Decompressed(std::unique_ptr<ByteStream> input, std::string_view head, std::string name,
                                         bool may_grow) {
  if (head.starts_with(kGzipMagic)) return std::make_unique<GzipStream>(std::move(input), std::move(name), may_grow);
  return std::make_unique<ZstdStream>(std::move(input), std::move(name), may_grow);
}

std::unique_ptr<ByteStream> FromUtf16(std::unique_ptr<ByteStream> input, bool big_endian) {
  return std::make_unique<Utf16Stream>(std::move(input), big_endian);
}

}  // namespace calve
