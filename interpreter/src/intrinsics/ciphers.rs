//! AES and its modes, GHASH and ChaCha20. The JDK expands keys itself, which no crate's interface allows for, so AES is
//! written with the processor's instructions.

use std::arch::x86_64::{
    __m128i, _mm_aesdec_si128, _mm_aesdeclast_si128, _mm_aesenc_si128, _mm_aesenclast_si128, _mm_set_epi8,
    _mm_setzero_si128, _mm_shuffle_epi8, _mm_xor_si128,
};
use std::cell::Cell;

use chacha20::ChaCha20;
use chacha20::cipher::{KeyIvInit, StreamCipher, StreamCipherSeek};
use ghash::GHash;
use ghash::universal_hash::UniversalHash;
use rjvm_runtime::jdk::known::KnownField;
use rjvm_runtime::{KnownClass, Obj, fields};

use super::{Arguments, intrinsics};
use crate::object::Object;

const BLOCK: usize = 16;
/// This many independent blocks hide the latency of a round.
const LANES: usize = 8;

/// Input and output may be the same array.
type Block = [Cell<u8>; BLOCK];

fn load(block: &Block) -> __m128i {
    // SAFETY: a block has the size of a vector.
    unsafe { block.as_ptr().cast::<__m128i>().read_unaligned() }
}

fn store(block: &Block, value: __m128i) {
    // SAFETY: a block has the size of a vector, and cells may be written.
    unsafe { block.as_ptr().cast::<__m128i>().cast_mut().write_unaligned(value) }
}

fn vector(bytes: [u8; BLOCK]) -> __m128i {
    // SAFETY: any bytes are a vector.
    unsafe { std::mem::transmute(bytes) }
}

fn xor(left: __m128i, right: __m128i) -> __m128i {
    // SAFETY: every x86-64 processor has SSE2.
    unsafe { _mm_xor_si128(left, right) }
}

/// Round keys in the order of their use. It exists only if the processor has the instructions.
struct Aes<const DECRYPT: bool> {
    keys: [__m128i; 15],
    rounds: usize,
}

impl<const DECRYPT: bool> Aes<DECRYPT> {
    fn of(cipher: Object) -> Option<Self> {
        let is_usable = is_x86_feature_detected!("aes") && is_x86_feature_detected!("ssse3");
        (is_usable && cipher.class().is(KnownClass::Aes)).then_some(())?;
        let keys = cipher.follow_if_present(fields::AES_KEY)?.data::<Block>();
        // SAFETY: the features were just checked.
        matches!(keys.len(), 11 | 13 | 15).then(|| unsafe { Self::new(keys) })
    }

    fn of_mode(mode: Object) -> Option<Self> {
        Self::of(mode.follow_if_present(fields::MODE_CIPHER)?)
    }

    /// The JDK's keys are big-endian words, and it puts the last key for decryption first.
    #[target_feature(enable = "ssse3")]
    fn new(words: &[Block]) -> Self {
        let swap_words = _mm_set_epi8(12, 13, 14, 15, 8, 9, 10, 11, 4, 5, 6, 7, 0, 1, 2, 3);
        let mut keys = [_mm_setzero_si128(); 15];
        let in_order = words[usize::from(DECRYPT)..].iter().chain(&words[..usize::from(DECRYPT)]);
        keys.iter_mut()
            .zip(in_order)
            .for_each(|(key, words)| *key = _mm_shuffle_epi8(load(words), swap_words));
        Self { keys, rounds: words.len() - 1 }
    }

    fn apply<const N: usize>(&self, blocks: [__m128i; N]) -> [__m128i; N] {
        // SAFETY: `of` checked the feature.
        unsafe { self.run_rounds(blocks) }
    }

    #[target_feature(enable = "aes")]
    fn run_rounds<const N: usize>(&self, mut blocks: [__m128i; N]) -> [__m128i; N] {
        for block in &mut blocks {
            *block = _mm_xor_si128(*block, self.keys[0]);
        }
        for &key in &self.keys[1..self.rounds] {
            for block in &mut blocks {
                *block = if DECRYPT { _mm_aesdec_si128(*block, key) } else { _mm_aesenc_si128(*block, key) };
            }
        }
        let key = self.keys[self.rounds];
        for block in &mut blocks {
            *block =
                if DECRYPT { _mm_aesdeclast_si128(*block, key) } else { _mm_aesenclast_si128(*block, key) };
        }
        blocks
    }

    /// For modes whose blocks are independent. `before` makes the cipher's input from a block of `input`, and
    /// `after` the output from that block and the cipher's result.
    #[inline(always)]
    fn stream(
        &self,
        (input, output): (&[Block], &[Block]),
        mut before: impl FnMut(__m128i) -> __m128i,
        mut after: impl FnMut(__m128i, __m128i) -> __m128i,
    ) {
        let ((inputs, input_rest), (outputs, output_rest)) =
            (input.as_chunks::<LANES>(), output.as_chunks::<LANES>());
        for (input, output) in inputs.iter().zip(outputs) {
            let mut results = [vector([0; BLOCK]); LANES];
            results.iter_mut().zip(input).for_each(|(result, input)| *result = before(load(input)));
            for (lane, result) in self.apply(results).into_iter().enumerate() {
                store(&output[lane], after(load(&input[lane]), result));
            }
        }
        for (input, output) in input_rest.iter().zip(output_rest) {
            let block = load(input);
            store(output, after(block, self.apply([before(block)])[0]));
        }
    }
}

type Text<'a> = &'a [Cell<u8>];

/// The arguments of a mode: input, offset, length, output, offset. Declines if writing would overtake reading.
fn texts<'a>(a: Arguments) -> Option<(Text<'a>, Text<'a>)> {
    let (input, output) = (a.output(1)?.get(a.span(2, 3)?)?, a.output(4)?.get(a.span(5, 3)?)?);
    let overtakes = output.as_ptr() > input.as_ptr() && input.as_ptr_range().contains(&output.as_ptr());
    (!overtakes).then_some((input, output))
}

fn blocks<'a>(a: Arguments) -> Option<(&'a [Block], &'a [Block])> {
    let (input, output) = texts(a)?;
    input.len().is_multiple_of(BLOCK).then_some((input.as_chunks().0, output.as_chunks().0))
}

fn block_in<'a>(object: Object, field: KnownField<Obj>) -> Option<&'a Block> {
    object.follow_if_present(field)?.elements().try_into().ok()
}

fn one_block<const DECRYPT: bool>(a: Arguments) -> Option<()> {
    let block = |slot| a.output(slot)?.get(a.size(slot + 1)?..)?.first_chunk();
    store(block(3)?, Aes::<DECRYPT>::of(a.object(0)?)?.apply([load(block(1)?)])[0]);
    Some(())
}

fn code_book<const DECRYPT: bool>(a: Arguments) -> Option<i32> {
    Aes::<DECRYPT>::of_mode(a.object(0)?)?.stream(blocks(a)?, |block| block, |_, result| result);
    Some(a.get(3))
}

fn encrypt_chained(a: Arguments) -> Option<i32> {
    let (mode, (input, output)) = (a.object(0)?, blocks(a)?);
    let (aes, chain) = (Aes::<false>::of_mode(mode)?, block_in(mode, fields::CHAINING_BLOCK)?);
    let last = input.iter().zip(output).fold(load(chain), |previous, (input, output)| {
        let [result] = aes.apply([xor(load(input), previous)]);
        store(output, result);
        result
    });
    store(chain, last);
    Some(a.get(3))
}

fn decrypt_chained(a: Arguments) -> Option<i32> {
    let mode = a.object(0)?;
    let (aes, chain) = (Aes::<true>::of_mode(mode)?, block_in(mode, fields::CHAINING_BLOCK)?);
    let mut previous = load(chain);
    aes.stream(
        blocks(a)?,
        |block| block,
        |block, result| xor(result, std::mem::replace(&mut previous, block)),
    );
    store(chain, previous);
    Some(a.get(3))
}

/// The mode keeps the key stream of a block that was only partly used.
fn count(a: Arguments) -> Option<i32> {
    let (mode, (input, output)) = (a.object(0)?, texts(a)?);
    let (aes, used) = (Aes::<false>::of_mode(mode)?, mode.number(fields::COUNTER_USED)?);
    let (counter, kept) = (block_in(mode, fields::COUNTER_NEXT)?, block_in(mode, fields::COUNTER_STREAM)?);
    let mix = |input: &[Cell<u8>], output: &[Cell<u8>], from: usize| {
        let bytes = input.iter().zip(output).zip(&kept[from..]);
        from + bytes.map(|((input, output), key)| output.set(input.get() ^ key.get())).count()
    };
    let start = (used.get() as usize).min(BLOCK);
    let mut position = mix(input, output, start);
    let (input, output) = (input[position - start..].as_chunks(), output[position - start..].as_chunks());

    let mut number = u128::from_be_bytes(counter.each_ref().map(Cell::get));
    let mut next = || {
        number = number.wrapping_add(1);
        vector(number.wrapping_sub(1).to_be_bytes())
    };
    aes.stream((input.0, output.0), |_| next(), xor);
    if !input.1.is_empty() {
        store(kept, aes.apply([next()])[0]);
        position = mix(input.1, output.1, 0);
    }
    store(counter, vector(number.to_be_bytes()));
    used.set(position as u32);
    Some(a.get(3))
}

intrinsics! { AES = |_, a| {
    "implEncryptBlock ([BI[BI)V" => one_block::<false>(a)?,
    "implDecryptBlock ([BI[BI)V" => one_block::<true>(a)?,
}}

intrinsics! { CODE_BOOK = |_, a| {
    "implECBEncrypt ([BII[BI)I" => code_book::<false>(a)?,
    "implECBDecrypt ([BII[BI)I" => code_book::<true>(a)?,
}}

intrinsics! { CHAINING = |_, a| {
    "implEncrypt ([BII[BI)I" => encrypt_chained(a)?,
    "implDecrypt ([BII[BI)I" => decrypt_chained(a)?,
}}

intrinsics! { COUNTER = |_, a| {
    "implCrypt ([BII[BI)I" => count(a)?,
}}

/// The state and the key are each two big-endian longs.
fn authenticate(a: Arguments) -> Option<()> {
    let (first, rest) =
        a.array::<u8>(0)?.get(a.size(1)?..)?.get(..a.size(2)? * BLOCK)?.split_first_chunk()?;
    let (state, key) = (a.output::<u64>(3)?.first_chunk::<2>()?, a.output::<u64>(4)?.first_chunk::<2>()?);
    let number = |[high, low]: &[Cell<u64>; 2]| u128::from(high.get()) << 64 | u128::from(low.get());
    let mut hash = GHash::new(&number(key).to_be_bytes().into());
    // A new hash starts from zero, so the state joins the first block.
    hash.update(&[(number(state) ^ u128::from_be_bytes(*first)).to_be_bytes().into()]);
    hash.update_padded(rest);
    let result = u128::from_be_bytes(hash.finalize().into());
    state[0].set((result >> 64) as u64);
    state[1].set(result as u64);
    Some(())
}

intrinsics! { GHASH = |_, a| {
    "processBlocks ([BII[J[J)V" => authenticate(a)?,
}}

/// Fills the output with key stream, and gives its length. The state is sixteen words: constants, the key, the
/// block counter and the nonce. Declines where the counter would wrap.
fn key_stream(a: Arguments) -> Option<i32> {
    const LENGTH: usize = 1024;
    let (state, output) =
        (a.object(0)?.data::<[u8; 64]>().first()?, a.object(1)?.data::<Cell<[u8; LENGTH]>>().first()?);
    let mut cipher = ChaCha20::new_from_slices(&state[16..48], &state[52..]).ok()?;
    cipher.try_seek(64 * u64::from(a.array::<u32>(0)?[12])).ok()?;
    let mut stream = [0; LENGTH];
    cipher.try_apply_keystream(&mut stream).ok()?;
    output.set(stream);
    Some(LENGTH as i32)
}

intrinsics! { CHACHA20 = |_, a| {
    "implChaCha20Block ([I[B)I" => key_stream(a)?,
}}
