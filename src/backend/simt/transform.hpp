// The tile that converts, scales and shifts aligned words of `lanes` reals.
#pragma once

#include "backend/simt/words.hpp"

namespace sheaf::simt {

template <int lanes>
struct TransformedWords {
    static constexpr int n = transformed_words_per_thread(lanes);

    // Only words of 16 bytes at most exist.
    template <Kind kind>
    static constexpr int width = lanes * size_of(kind) <= 16 ? lanes * size_of(kind) : 0;

    struct Load {
        const IndexMapWalk<n> &src;
        Word (&words)[n];

        template <Kind kind>
        SHEAF_HOST_DEVICE void operator()() const {
            if constexpr (width<kind> != 0) {
                SHEAF_UNROLL
                for (int i = 0; i < n; ++i)
                    if ((src.wanted >> i & 1) != 0)
                        words[i] = load<width<kind>>(src.address[i]);
            }
        }
    };

    struct Widen {
        const Word (&words)[n];
        double (&reals)[n * lanes];

        template <Kind kind>
        SHEAF_HOST_DEVICE void operator()() const {
            if constexpr (width<kind> != 0) {
                SHEAF_UNROLL
                for (int i = 0; i < n * lanes; ++i)
                    reals[i] = widen_real<kind>(static_cast<Bits<kind>>(
                        number_of(words[i / lanes]) >> (i % lanes * 8 * size_of(kind))));
            }
        }
    };

    template <bool accumulates>
    struct Store {
        const double (&reals)[n * lanes];
        const IndexMapWalk<n> &dst;
        int operation;

        template <Kind kind>
        SHEAF_HOST_DEVICE void operator()() const {
            if constexpr (width<kind> != 0) {
                Word words[n], targets[n];
                SHEAF_UNROLL
                for (int i = 0; i < n; ++i) {
                    if (accumulates && (dst.wanted >> i & 1) != 0)
                        targets[i] = load<width<kind>>(dst.address[i]);
                    Uint128 bits = 0;
                    SHEAF_UNROLL
                    for (int lane = 0; lane < lanes; ++lane)
                        bits |= Uint128{round_real<kind>(reals[i * lanes + lane])}
                                << (lane * 8 * size_of(kind));
                    words[i] = word_of(bits);
                }
                SHEAF_UNROLL
                for (int i = 0; i < n; ++i) {
                    if constexpr (accumulates)
                        words[i] = word_of(
                            combine_lanes(number_of(targets[i]), number_of(words[i]), operation));
                    if ((dst.wanted >> i & 1) != 0)
                        store<width<kind>>(dst.address[i], words[i]);
                }
            }
        }
    };

    // A scale or a shift. Its first number is loaded beside the words. That is all there is for a
    // period of 1, and brings a short period into the cache.
    class Numbers {
    public:
        SHEAF_HOST_DEVICE Numbers(uintptr_t place, const Buffers &buffers)
            : given_(place != 0), all_(buffers.numbers_at(place)), first_(given_ ? all_[0] : 0) {}

        template <sheaf_op op>
        SHEAF_HOST_DEVICE void apply(const PeriodicConversion<uint32_t> &conversion,
                                     uint32_t first_word, double (&reals)[n * lanes]) const {
            if (!given_)
                return;
            SHEAF_UNROLL
            for (uint32_t i = 0; i < n * lanes; ++i) {
                const uint32_t entry = conversion.entry_of(
                    (first_word + i / lanes * warp_threads) * lanes + i % lanes);
                reals[i] = combine_reals<op>(reals[i], entry == 0 ? first_ : all_[entry]);
            }
        }

    private:
        bool given_;
        const double *all_;
        double first_;
    };
};

template <int lanes, bool accumulates>
SHEAF_HOST_DEVICE void transform_words(const TransformJob &job, const Buffers &buffers,
                                       uint32_t tile, uint32_t thread) {
    using Steps = TransformedWords<lanes>;
    constexpr int n = Steps::n;
    const auto &conversion = job.conversion;
    const uint32_t length = job.maps.length,
                   first = tile * (block_threads * n) + first_of_thread<n>(thread);
    if (first >= length)
        return;
    IndexMapWalk<n> src, dst;
    Word words[n];
    src.template walk<Lookups::any>(job.maps.src, buffers.src, first, length, buffers.report);
    with_real_kind(conversion.from, typename Steps::Load{src, words});
    dst.template walk<Lookups::any>(job.maps.dst, buffers.dst, first, length, buffers.report);
    dst.wanted &= src.wanted & words_within<n>(first, length);
    // Read after the walks, to spare registers. These loads still overlap those of the words.
    const typename Steps::Numbers scale(conversion.scale, buffers),
        shift(conversion.shift, buffers);

    double reals[n * lanes]{};
    with_real_kind(conversion.from, typename Steps::Widen{words, reals});
    scale.template apply<SHEAF_PROD>(conversion, first, reals);
    shift.template apply<SHEAF_SUM>(conversion, first, reals);
    with_real_kind(conversion.to,
                   typename Steps::template Store<accumulates>{reals, dst, job.maps.operation});
}

} // namespace sheaf::simt
