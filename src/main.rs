//! The `rjvm` command.

// Rust's own entry point reads /proc/self/maps and installs signal handlers, which costs start-up
// time and serves nothing here: the VM checks its stacks itself.
#![no_main]

#[unsafe(no_mangle)]
extern "C" fn main() -> std::ffi::c_int {
    rjvm::launcher::main()
}
