//! What `--loaders` prints. Delegation happens in Java, but each loader on the way first asks the VM
//! whether it has the class already, and that leaves a trail.

use std::cell::RefCell;

use rjvm_runtime::{Class, Loader, Thread};

use crate::wording::printable;

/// Searches that fail leave their trails behind, and no search is nested this deep.
const MOST_TRAILS: usize = 256;

/// The loaders that have been asked for a class, in order.
struct Trail {
    name: Vec<u8>,
    loaders: Vec<String>,
}

thread_local! {
    static TRAILS: RefCell<Vec<Trail>> = const { RefCell::new(Vec::new()) };
}

fn describe(thread: &Thread, loader: &Loader) -> String {
    printable(&thread.scope(|| loader.describe(thread)))
}

pub fn asked(thread: &Thread, loader: &Loader, name: &[u8]) {
    let (asked, bootstrap) = (describe(thread, loader), describe(thread, thread.vm().boot_loader()));
    TRAILS.with_borrow_mut(|trails| {
        let position = trails.iter().rposition(|trail| trail.name == name);
        let mut loaders = position.map(|position| trails.remove(position).loaders).unwrap_or_default();
        // A search goes no further than the bootstrap loader, and not round again. So this is a new one.
        if loaders.last() != Some(&asked) {
            if loaders.contains(&asked) || loaders.contains(&bootstrap) {
                loaders.clear();
            }
            loaders.push(asked);
        }
        trails.drain(..trails.len().saturating_sub(MOST_TRAILS));
        trails.push(Trail { name: name.to_vec(), loaders });
    });
}

pub fn found(thread: &Thread, class: &Class, is_new: bool) {
    let trail = TRAILS.with_borrow_mut(|trails| {
        Some(trails.remove(trails.iter().rposition(|trail| trail.name == *class.name)?))
    });
    let Some(Trail { loaders, .. }) = trail else { return };
    let definer = describe(thread, class.loader);
    if loaders.len() > 1 || is_new && !class.loader.is_bootstrap() {
        let (name, verb) =
            (printable(&class.to_string()), if is_new { "defined" } else { "already defined" });
        thread.vm().announce(&format!("[loaders] {name}: {}; {verb} by {definer}", loaders.join(" -> ")));
    }
}
