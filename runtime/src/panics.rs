//! Panics that the VM outlives. Any other ends the process.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

thread_local!(static IS_RECOVERING: Cell<bool> = const { Cell::new(false) });

/// Runs `body`, and gives the message of a panic in it. The caller discards what that left half done.
pub fn recovering<T>(body: impl FnOnce() -> T) -> Result<T, String> {
    let outer = IS_RECOVERING.replace(true);
    let outcome = catch_unwind(AssertUnwindSafe(body));
    IS_RECOVERING.set(outer);
    outcome.map_err(|panic| message_of(&*panic).to_owned())
}

/// For a panic hook.
pub fn is_recovering() -> bool {
    IS_RECOVERING.get()
}

pub fn message_of(panic: &(dyn std::any::Any + Send)) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_its_message() {
        assert_eq!(recovering(is_recovering), Ok(true));
        assert_eq!(
            recovering(|| panic!("block {} is empty", std::hint::black_box(3))),
            Err::<(), _>("block 3 is empty".into())
        );
        assert!(!is_recovering());
    }
}
