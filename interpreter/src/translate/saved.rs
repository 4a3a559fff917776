//! Translations in the cache. They depend on the class file alone, so its hash is all that names them.

use rjvm_runtime::loading::Derived;
use rjvm_runtime::{Method, Thread};
use serde::{Deserialize, Serialize};

use super::{Site, SlotLayout, Source, Translated, translate};

/// Translating a byte of code takes as long as checking this many of a class file.
const WORK_PER_BYTE: usize = 8;

/// The two long lists are plain bytes, which are quicker to read.
#[derive(Serialize, Deserialize)]
struct Record<'a> {
    words: &'a [u8],
    bcis: &'a [u8],
    landings: Vec<[u32; 2]>,
    sites: Vec<Site>,
    counters: u32,
    layout: SlotLayout,
    frame_slots: usize,
}

/// What [`translate`] gives for a method with this source. Never a safepoint.
pub fn saved_or_translated(method: &Method, source: Source) -> Translated {
    // These depend on more than the class file.
    let is_usual = !source.is_traced && !source.may_use_reserve;
    let Some(vm) = Thread::attached().map(Thread::vm).filter(|_| is_usual) else {
        return translate(source, None);
    };
    let (class, derived) = (method.class(), Derived::Translation(method.index));
    vm.saved_record(class, derived).as_deref().and_then(decode).unwrap_or_else(|| {
        let code = translate(source, None);
        vm.add_record(class, derived, WORK_PER_BYTE * source.code.bytecode.len(), || encode(&code));
        code
    })
}

fn encode(code: &Translated) -> Vec<u8> {
    let record = Record {
        words: bytemuck::cast_slice(&code.words),
        bcis: bytemuck::cast_slice(&code.bcis),
        landings: code.landings.clone(),
        sites: code.sites.clone(),
        counters: code.counters,
        layout: code.layout.clone(),
        frame_slots: code.frame_slots,
    };
    postcard::to_stdvec(&record).expect("it is plain data")
}

fn decode(bytes: &[u8]) -> Option<Translated> {
    let Record { words, bcis, landings, sites, counters, layout, frame_slots } =
        postcard::from_bytes(bytes).ok()?;
    let words = words.as_chunks().0.iter().copied().map(u64::from_ne_bytes).collect();
    let bcis = bcis.as_chunks().0.iter().copied().map(u16::from_ne_bytes).collect();
    Some(Translated { words, bcis, landings, sites, counters, layout, frame_slots, point: None })
}
