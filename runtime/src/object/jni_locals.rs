//! Where a thread's frames of JNI local references start among its handles.

use std::cell::{Cell, RefCell};

use super::HandleMark;

/// The frame of a native method, or of an attached thread outside any.
#[derive(Clone, Copy, Default)]
pub struct NativeFrame {
    start: HandleMark,
    /// How many pushed frames belong to outer native methods.
    outer_frames: usize,
}

#[derive(Default)]
pub struct JniLocals {
    native: Cell<NativeFrame>,
    /// The frames of `PushLocalFrame`.
    pushed: RefCell<Vec<HandleMark>>,
}

impl JniLocals {
    /// Returns the frame to go back to.
    #[inline]
    pub fn enter_native(&self, start: HandleMark) -> NativeFrame {
        self.native.replace(NativeFrame { start, outer_frames: self.pushed.borrow().len() })
    }

    /// Also forgets the frames that C has not popped.
    #[inline]
    pub fn leave_native(&self, outer: NativeFrame) {
        self.pushed.borrow_mut().truncate(self.native.replace(outer).outer_frames);
    }

    pub fn push_frame(&self, start: HandleMark) {
        self.pushed.borrow_mut().push(start);
    }

    /// None if the current native method has pushed no frame.
    pub fn pop_frame(&self) -> Option<HandleMark> {
        let mut pushed = self.pushed.borrow_mut();
        if pushed.len() > self.native.get().outer_frames { pushed.pop() } else { None }
    }

    /// Where the newest frame starts.
    #[inline]
    pub fn floor(&self) -> HandleMark {
        let native = self.native.get();
        self.pushed.borrow()[native.outer_frames..].last().copied().unwrap_or(native.start)
    }
}
