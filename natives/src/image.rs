//! What a boot image keeps of the C side.
//!
//! In a restored VM the JDK's classes are initialised, but the statics of its C libraries are lost.
//! So the image lists the libraries, in the order that their handles stand for, each with the calls
//! that set it up. A library is loaded and those calls are repeated only once it is needed. Signal
//! handlers are installed again at once.

use rjvm_runtime::Vm;
use rjvm_runtime::metadata::{address_of, at_address};

use crate::{library, signals};

/// One line for each fact: a keyword, a space and a value.
pub fn save() -> Vec<u8> {
    let mut text = String::new();
    for (name, set_up) in library::jdk_libraries() {
        text += &format!("library {name}\n");
        text.extend(set_up.into_iter().map(|method| format!("call {}\n", address_of(method))));
    }
    text.extend(signals::requested().map(|signal| format!("signal {signal}\n")));
    text.into_bytes()
}

/// `saved` is what [`save`] gave for the image that is mapped.
pub fn restore(vm: &'static Vm, saved: &[u8]) {
    let mut libraries = Vec::new();
    for line in String::from_utf8_lossy(saved).lines() {
        let Some((keyword, value)) = line.split_once(' ') else { continue };
        match (keyword, value.parse::<u32>(), libraries.last_mut()) {
            ("library", ..) => libraries.push((value.to_owned(), Vec::new())),
            // SAFETY: the image holds this method of a boot class at the same address.
            ("call", Ok(method), Some((_, set_up))) => set_up.push(unsafe { at_address(method) }),
            ("signal", Ok(signal), _) => _ = signals::register(vm, signal as i32, signals::JAVA_HANDLER),
            _ => {}
        }
    }
    library::restore_jdk_libraries(libraries);
}
