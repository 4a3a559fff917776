//! Running out of memory.

use std::sync::atomic::Ordering;

use rjvm_gc::{CellKind, RootCell};

use crate::metadata::MethodArea;
use crate::{JResult, KnownClass, Obj, Thread, Thrown, fields};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exhausted {
    Heap,
    ArraySize,
    Metaspace,
}

impl Exhausted {
    const ALL: [Exhausted; 3] = [Exhausted::Heap, Exhausted::ArraySize, Exhausted::Metaspace];
    pub(crate) const COUNT: usize = Self::ALL.len();

    fn message(self) -> &'static str {
        match self {
            Exhausted::Heap => "Java heap space",
            Exhausted::ArraySize => "Requested array size exceeds VM limit",
            Exhausted::Metaspace => "Metaspace",
        }
    }
}

impl Thread {
    pub(crate) fn prepare_out_of_memory_errors(&self) -> JResult<()> {
        for kind in Exhausted::ALL {
            let error = self.new_instance(self.known_class(KnownClass::OutOfMemoryError)?)?;
            error.set_object(fields::THROWABLE_MESSAGE, self.new_string(kind.message())?);
            MethodArea::get().spare_errors[kind as usize]
                .store(self.new_cell(CellKind::Strong, error).bits(), Ordering::Release);
        }
        Ok(())
    }

    /// Throws `OutOfMemoryError`, with a stack trace if there is room for one.
    #[cold]
    pub fn throw_out_of_memory(&self, kind: Exhausted) -> Thrown {
        let spare =
            RootCell::from_bits(MethodArea::get().spare_errors[kind as usize].load(Ordering::Acquire));
        let Some(spare) = spare.and_then(|cell| self.load_cell(cell)) else {
            crate::exception::fatal(&format!("too little memory to start the JDK: {}", kind.message()));
        };
        if self.out_of_memory.replace(true) {
            return self.throw(spare);
        }
        let traced = |error: Obj| self.fill_in_stack_trace(error).map(|()| error);
        let error = self.clone_object(spare).and_then(traced).unwrap_or(spare);
        self.out_of_memory.set(false);
        self.throw(error)
    }

    /// Makes sure that Metaspace has room for a class whose file has this size.
    pub(crate) fn reserve_metaspace(&self, class_file_size: usize) -> JResult<()> {
        let committed = crate::thread::lock(&MethodArea::get().blocks).committed();
        let limit = rjvm_gc::address_map::METADATA.len() / 4 * 3;
        if committed + class_file_size > limit {
            Err(self.throw_out_of_memory(Exhausted::Metaspace))
        } else {
            Ok(())
        }
    }
}
